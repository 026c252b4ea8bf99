/*
 * Which segment of a parallel Scan a partition key belongs to.
 *
 * The segment comes from the hash that PostgreSQL partitions by, so that a
 * segment's keys lie in as few partitions as possible.  It depends only on the
 * key and the total, and not on how the table is partitioned now.
 */
#ifndef DYNAMO_STORE_SEGMENT_H
#define DYNAMO_STORE_SEGMENT_H

#include "port/pg_bswap.h"

/*
 * Segments from this one on are empty.  Each segment with keys steps over the
 * others' keys, so this bounds the cost of a page, and of the whole Scan.
 */
#define SEGMENTS_WITH_KEYS 128

/* Returns the low bits of PostgreSQL's partition hash of a pk column. */
extern uint32 segment_hash(Oid column_type, Datum pk);

static inline uint32
reverse_bits(uint32 bits)
{
	bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
	bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
	bits = (bits & 0x0F0F0F0F) << 4 | (bits >> 4 & 0x0F0F0F0F);
	return pg_bswap32(bits);
}

static inline int
segment_of_hash(uint32 hash, int total)
{
	uint64 with_keys = Min(total, SEGMENTS_WITH_KEYS);

	return (int) (reverse_bits(hash) * with_keys >> 32);
}

static inline int
segment_of_key(Oid column_type, Datum pk, int total)
{
	return segment_of_hash(segment_hash(column_type, pk), total);
}

/* Returns false if no key with this remainder can belong to the segment. */
extern bool segment_overlaps(int segment, int total, int modulus,
							 int remainder);

#endif
