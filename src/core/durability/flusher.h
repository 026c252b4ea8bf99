/* The worker that makes HTTP requests' commits durable, many at a time. */
#ifndef DYNAMO_DURABILITY_FLUSHER_H
#define DYNAMO_DURABILITY_FLUSHER_H

extern void flusher_register(void);

#endif
