/* Keeps streams in step with DDL. */
#ifndef DYNAMO_STREAM_GUARD_H
#define DYNAMO_STREAM_GUARD_H

extern void stream_guard_init(void);

#endif
