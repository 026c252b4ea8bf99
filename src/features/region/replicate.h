/* Writes to a global table: sending ours, and applying other regions'. */
#ifndef DYNAMO_REGION_REPLICATE_H
#define DYNAMO_REGION_REPLICATE_H

#include "core/table/table.h"
#include "features/region/message.h"

/*
 * Applies the write as the current user.  Returns false if the item has a
 * later version.
 */
extern bool replicate_apply(Table *table, const Message *message);

#endif
