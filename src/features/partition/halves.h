/* The two tables that are to replace a partition. */
#ifndef DYNAMO_PARTITION_HALVES_H
#define DYNAMO_PARTITION_HALVES_H

#include "core/table/index_definition.h"

#define HALVES 2

/* A partition has the keys whose hash leaves this remainder. */
typedef struct HashBound
{
	int modulus;
	int remainder;
} HashBound;

typedef struct Split
{
	const Table *table;
	const SecondaryIndex *index; /* NULL for a partition of the table itself */
	Oid parent;
	Oid source;
	HashBound bound; /* the source's */
} Split;

static inline HashBound
half_bound(HashBound whole, int half)
{
	return (HashBound){2 * whole.modulus,
					   whole.remainder + half * whole.modulus};
}

/* The modulus is 0 if the relation is no hash partition, or is gone. */
extern HashBound bound_of(Oid partition);

extern char *half_name(const Split *split, int half);

/* Returns InvalidOid before halves_create(), and after half_publish(). */
extern Oid half_relid(const Split *split, int half);

/*
 * Creates empty halves, with the source's columns and valid indexes.  Call
 * this as the table's owner.  Returns the OIDs of those indexes of the source.
 */
extern List *halves_create(const Split *split);
extern void halves_drop(const Split *split);
extern void halves_drop_all(void); /* in this database */

/* Makes a half an ordinary table, beside the partitions. */
extern void half_publish(Oid half);

#endif
