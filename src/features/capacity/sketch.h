/* The partition keys that take most of a relation's reads, or writes. */
#ifndef DYNAMO_CAPACITY_SKETCH_H
#define DYNAMO_CAPACITY_SKETCH_H

#include "features/capacity/charge.h"
#include "features/capacity/pool.h"

#define SKETCH_KEYS 32
#define SKETCH_KEY_BYTES 96

typedef struct KeyText
{
	int length; /* which may be more than is kept */
	char bytes[SKETCH_KEY_BYTES];
} KeyText;

typedef struct HotKey
{
	double inherited; /* the part of its weight that other keys earned */
	double throttled;
	Oid partition;
	KeyText text;
} HotKey;

/* A slot of sketch_pool.  The "part" of its SlotKey is a Flow. */
typedef struct Sketch
{
	int64 aged_at;
	int count;

	/*
	 * These arrays are kept apart from the keys, since every charge searches
	 * them.
	 */
	uint64 hashes[SKETCH_KEYS];
	double weights[SKETCH_KEYS];
	HotKey keys[SKETCH_KEYS];
} Sketch;

extern Pool sketch_pool;

static inline void
key_text_set(KeyText *text, Str key)
{
	text->length = key.len;
	memcpy(text->bytes, key.data, Min(key.len, SKETCH_KEY_BYTES));
}

/* Adds weight to the key that has this hash, and returns its place. */
extern int sketch_add(Sketch *sketch, uint64 hash, Str key, double weight,
					  int64 now);

/* Adds a charge that has a key to its relation's slot of sketch_pool. */
extern void sketch_record(const Charge *charge, int64 now);

/*
 * Halves the weights for each minute that has passed.  A reader calls this on
 * its copy of a Sketch.
 */
extern void sketch_age(Sketch *sketch, int64 now);

#endif
