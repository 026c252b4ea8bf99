/* Which partition of a table or a global index holds a key. */
#ifndef DYNAMO_CAPACITY_PLACEMENT_H
#define DYNAMO_CAPACITY_PLACEMENT_H

/* A Placement is a single allocation. */
typedef struct Placement
{
	int modulus;	  /* the greatest of the partitions' */
	Oid partitions[]; /* by remainder; InvalidOid if there is none */
} Placement;

/* Returns the hash by which PostgreSQL places a value of the column pk. */
extern uint64 placement_hash(Oid column_type, Datum pk);

/*
 * The result lasts until the next access to a catalog.  This never waits: it
 * returns NULL if the relation is not cached yet and is locked.
 */
extern const Placement *placement_of(Oid parent);

#endif
