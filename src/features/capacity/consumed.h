/* The capacity units that a request uses on one table. */
#ifndef DYNAMO_CAPACITY_CONSUMED_H
#define DYNAMO_CAPACITY_CONSUMED_H

#include "core/table/index_definition.h"

typedef struct Consumed
{
	const Table *table;
	double table_units;
	double index_units[MAX_INDEXES]; /* by number */
	const char *units_name; /* a second name for CapacityUnits, or NULL */
} Consumed;

/* What a write costs an index, at the entry's old place and at its new one. */
typedef struct EntryUnits
{
	double removal;
	double put;
} EntryUnits;

/* Any item may be NULL. */
extern double consumed_by_item_read(const Jsonb *item, bool consistent);
extern double consumed_by_item_write(const Jsonb *old, const Jsonb *new);
extern EntryUnits consumed_by_entry(const Table *table,
									const SecondaryIndex *index,
									const Jsonb *old, const Jsonb *new);

/* Reading nothing still costs the minimum. */
extern void consumed_add_read(Consumed *consumed, int64 bytes,
							  bool consistent);

extern void consumed_add_index_read(Consumed *consumed,
									const SecondaryIndex *index, int64 bytes,
									bool consistent);

/*
 * Adds a write's cost to the table and to its indexes.  Either item may be
 * NULL.
 */
extern void consumed_add_write(Consumed *consumed, const Jsonb *old,
							   const Jsonb *new);

extern double consumed_total(const Consumed *consumed);

/* Does the request ask for ConsumedCapacity? */
extern bool consumed_is_wanted(const Json *request);

/* Returns the ConsumedCapacity that the request asks for. */
extern Json *consumed_to_json(const Consumed *consumed, const Json *request);

#endif
