/* What follows from TRUNCATE, which fires no write callback. */
#ifndef DYNAMO_INDEX_TRUNCATE_H
#define DYNAMO_INDEX_TRUNCATE_H

#include "utils/relcache.h"

extern void truncate_init(void);

/* Called by the access method before a partition loses its rows. */
extern void truncate_record(Relation partition);

#endif
