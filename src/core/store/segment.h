/*
 * Which segment of a parallel Scan a partition key belongs to.
 *
 * The segment comes from the hash that PostgreSQL partitions by, so that a
 * segment's keys lie in as few partitions as possible.  It depends only on the
 * key and the total, and not on how the table is partitioned now.
 */
#ifndef DYNAMO_STORE_SEGMENT_H
#define DYNAMO_STORE_SEGMENT_H

/*
 * Segments from this one on are empty.  Each segment with keys steps over the
 * others' keys, so this bounds the cost of a page, and of the whole Scan.
 */
#define SEGMENTS_WITH_KEYS 128

/* Returns the low bits of PostgreSQL's partition hash of a pk column. */
extern uint32 segment_hash(Oid column_type, Datum pk);

extern int segment_of_hash(uint32 hash, int total);

static inline int
segment_of_key(Oid column_type, Datum pk, int total)
{
	return segment_of_hash(segment_hash(column_type, pk), total);
}

/* Returns false if no key with this remainder can belong to the segment. */
extern bool segment_overlaps(int segment, int total, int modulus,
							 int remainder);

#endif
