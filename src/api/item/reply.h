/* Members that many replies share. */
#ifndef DYNAMO_API_ITEM_REPLY_H
#define DYNAMO_API_ITEM_REPLY_H

#include "api/item/write.h"
#include "features/capacity/consumed.h"

extern Json *reply_item(const Value *item);

/* Returns the projected item, or the whole item if projection is NULL. */
extern Json *reply_projected(const Projection *projection, const Jsonb *item);

/*
 * Returns a copy of a reply's item in another memory context, compressed if it
 * is large.  NULL gives NULL.
 */
extern Json *reply_keep_item(const Json *item, MemoryContext memory);

/* Returns what ReturnValues asks of an executed write, or NULL if nothing. */
extern Json *reply_returned_values(const Write *write, Str which);

/* Adds ConsumedCapacity if the request asks for it. */
extern void reply_add_consumed(Json *reply, const Json *request,
							   const Consumed *consumed);

/*
 * Adds ConsumedCapacity for one executed write, if the request asks for it.
 * The write must then have run with need_old set.
 */
extern void reply_add_consumed_write(Json *reply, const Json *request,
									 const Write *write);

/* Adds ConsumedCapacity as a list, for a request on several tables. */
extern void reply_add_consumed_list(Json *reply, const Json *request,
									const List *consumed);

/* Returns the table's entry in a list of Consumed, adding one if needed. */
extern Consumed *consumed_for_table(List **consumed, const Table *table);

/* Adds an executed write, which is not suspended, to its table's entry. */
extern void consumed_list_add_write(List **consumed, const Write *write);

/* Adds a write's ItemCollectionMetrics, if it has any and they are wanted. */
extern void reply_add_metrics(Json *reply, const Json *request,
							  const Write *write);

/* Adds the ItemCollectionMetrics of several writes, grouped by table. */
extern void reply_add_metrics_list(Json *reply, const Json *request,
								   const List *writes);

#endif
