/* Which partition of a table or a global index holds a key. */
#ifndef DYNAMO_CAPACITY_PLACEMENT_H
#define DYNAMO_CAPACITY_PLACEMENT_H

/* One allocation. */
typedef struct Placement
{
	int modulus;	  /* the greatest of the partitions' */
	Oid partitions[]; /* by remainder; InvalidOid if there is none */
} Placement;

/* The hash by which PostgreSQL places a value of the column pk. */
extern uint64 placement_hash(Oid column_type, Datum pk);

/*
 * Lasts until the next access to a catalog.  Never waits: gives NULL if the
 * relation is new to us and locked.
 */
extern const Placement *placement_of(Oid parent);

#endif
