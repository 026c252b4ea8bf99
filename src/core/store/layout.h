/*
 * Which columns of a partition hold its items, and which table it belongs to.
 */
#ifndef DYNAMO_STORE_LAYOUT_H
#define DYNAMO_STORE_LAYOUT_H

#include "utils/relcache.h"

#include "core/table/table.h"

/* A column is InvalidAttrNumber if the partition lacks it. */
typedef struct Layout
{
	Oid parent;
	int pk;
	int sk;
	int item;
	bool is_bare; /* has no other column, and no CHECK constraint */
	Oid journal;  /* if it is known to be a shard */
} Layout;

extern Layout layout_of(Relation partition);
extern void layout_set_journal(Relation partition, Oid journal);

/*
 * Returns the partition's table, or NULL if there is none, as when pg_restore
 * has loaded the items but not the definition.
 */
static inline Table *
layout_table(Layout layout)
{
	return OidIsValid(layout.parent) ? catalog_find_relation(layout.parent) :
									   NULL;
}

#endif
