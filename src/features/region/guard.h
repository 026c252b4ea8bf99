/* Keeps the links with other regions from harming this cluster. */
#ifndef DYNAMO_REGION_GUARD_H
#define DYNAMO_REGION_GUARD_H

extern void region_guard_init(void);

#endif
