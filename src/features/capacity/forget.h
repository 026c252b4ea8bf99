/* Frees the statistics of whatever is dropped. */
#ifndef DYNAMO_CAPACITY_FORGET_H
#define DYNAMO_CAPACITY_FORGET_H

extern void forget_init(void);

#endif
