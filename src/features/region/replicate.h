/* Writes to a global table: sending ours, and making other regions'. */
#ifndef DYNAMO_REGION_REPLICATE_H
#define DYNAMO_REGION_REPLICATE_H

#include "core/table/table.h"
#include "features/region/message.h"

/* Set by the regions worker, which makes no writes of its own to send. */
extern bool replicate_is_applying;

extern void replicate_init(void);

/* As the current user.  False if the item has a later version. */
extern bool replicate_apply(Table *table, const Message *message);

#endif
