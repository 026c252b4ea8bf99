/*
 * Tables' definitions, and each backend's cache of them.
 *
 * A Table stays in memory until the transaction ends, even if the definition
 * changes meanwhile.
 */
#ifndef DYNAMO_TABLE_TABLE_H
#define DYNAMO_TABLE_TABLE_H

#include "nodes/pg_list.h"
#include "storage/lockdefs.h"
#include "utils/hsearch.h"

#include "core/item/json.h"
#include "core/item/key.h"

typedef struct KeptEstimate KeptEstimate;
typedef struct Resource Resource;
typedef struct Route Route;
typedef struct SecondaryIndex SecondaryIndex;

typedef struct Table
{
	const char *name;
	Oid relid;
	const char *relation; /* qualified and quoted */
	Oid owner;
	bool has_triggers; /* or one of its partitions has */
	bool has_policies; /* row-level security is on */

	KeySchema key;
	bool restoring;	 /* from a backup or another region, and not yet full */
	bool streamed;	 /* has a StreamSpecification */
	bool replicated; /* is a global table */
	bool migrating;	 /* see features/transfer/migration/guard.h */

	/* Over a Citus cluster: see features/citus/journal.h. */
	bool distributed;
	Oid journal;

	/* Only the rules for writing a shard: see shard_rules.h. */
	bool is_shard;
	int64 shard_stream;

	/* See secondary.h. */
	List *indexes;				 /* local, then global */
	SecondaryIndex *collections; /* NULL without local indexes */
	List *queued_indexes;		 /* the global ones and collections */

	/* As stored: see definition.h. */
	const Json *definition;

	MemoryContext memory;
	HTAB *plans;			/* belongs to core/store/plan.c */
	Oid queue_relid;		/* belongs to features/index/queue.c */
	KeptEstimate *estimate; /* belongs to core/store/estimate.c */
	Resource *resources;	/* belongs to features/capacity/meter.c */
	Route *route;			/* belongs to features/region/replicate.c */
	struct Table *twin;		/* these two belong to core/store/as_owner.c */
	bool as_owner;
	bool stream_works; /* belongs to features/stream/reopen.c */
	bool stale;
	bool complete; /* ask table_is_complete() */
} Table;

static inline bool
table_has_sort_key(const Table *table)
{
	return table->key.count > 1;
}

/* If it is distributed, do its writes leave changes to collect? */
static inline bool
table_keeps_journal(const Table *table)
{
	return table->streamed || table->queued_indexes != NIL;
}

/* Told of each table that is found by its name, or by its stream. */
extern void (*catalog_find_hook)(const Table *table);

extern void (*catalog_stream_hook)(Table *table);

/* Call it before a write, which must not miss the table's stream. */
static inline void
table_await_stream(Table *table)
{
	if (table->streamed && !table->stream_works)
		catalog_stream_hook(table);
}

extern void catalog_init(void);

/* Locks the table's relation.  NULL if there is no such table. */
extern Table *catalog_find(Str name, LOCKMODE lock);

/* For a request on items: takes a name or an ARN, and never returns NULL. */
extern Table *catalog_open(Str parameter, LOCKMODE lock);

/* The same, but it also opens a table that is still restoring. */
extern Table *catalog_open_restoring(Str parameter, LOCKMODE lock);

/* NULL unless the relation is one of our tables.  Takes no lock. */
extern Table *catalog_find_relation(Oid relid);

/* Locks a shard of a journal.  NULL while it has no rules. */
extern Table *catalog_open_shard(Oid journal);

/* False while a restore has yet to add the primary key, its last step. */
extern bool table_is_complete(Table *table);
extern bool relation_has_primary_key(Oid relid);

#endif
