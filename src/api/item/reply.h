/* Members that many replies share. */
#ifndef DYNAMO_API_ITEM_REPLY_H
#define DYNAMO_API_ITEM_REPLY_H

#include "api/item/write.h"
#include "features/capacity/consumed.h"

extern Json *reply_item(const Value *item);

/* projection may be NULL. */
extern Json *reply_projected(const Projection *projection, const Jsonb *item);

/* What a choice of ReturnValues gives for an executed write, or NULL. */
extern Json *reply_returned_values(const Write *write, Str which);

/* Adds ConsumedCapacity if the request asks for it. */
extern void reply_add_consumed(Json *reply, const Json *request,
							   const Consumed *consumed);

/* The same for one executed write, which had need_old set if so. */
extern void reply_add_consumed_write(Json *reply, const Json *request,
									 const Write *write);

/* The same as a list, for a request on several tables. */
extern void reply_add_consumed_list(Json *reply, const Json *request,
									const List *consumed);

/* The table's entry in such a list, added if need be. */
extern Consumed *consumed_for_table(List **consumed, const Table *table);

/* Adds a write's ItemCollectionMetrics, if it has any and they are wanted. */
extern void reply_add_metrics(Json *reply, const Json *request,
							  const Write *write);

/* The same for a list of writes, by table. */
extern void reply_add_metrics_list(Json *reply, const Json *request,
								   const List *writes);

#endif
