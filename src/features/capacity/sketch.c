/*
 * The partition keys that take most of a relation's reads, or writes.
 *
 * This is Space-Saving (Metwally, Agrawal and El Abbadi, 2005): a new key
 * replaces the lightest, and inherits its weight.  A key with more than
 * 1 / SKETCH_KEYS of the units is then always present.  Weights halve every
 * minute, so that the past gives way.
 */
#include "postgres.h"

#include <math.h>

#include "datatype/timestamp.h"
#include "miscadmin.h"

#include "features/capacity/sketch.h"

#define HALF_LIFE USECS_PER_MINUTE
#define MAX_HALVINGS 64

Pool sketch_pool = {"hot keys", sizeof(Sketch), .slots_per_table = 4};

void
sketch_age(Sketch *sketch, int64 now)
{
	int64 halvings = (now - sketch->aged_at) / HALF_LIFE;
	double factor;

	if (halvings <= 0)
		return;
	factor = ldexp(1, -(int) Min(halvings, MAX_HALVINGS));
	sketch->aged_at += halvings * HALF_LIFE;
	for (int i = 0; i < sketch->count; i++)
	{
		sketch->weights[i] *= factor;
		sketch->keys[i].inherited *= factor;
		sketch->keys[i].throttled *= factor;
	}
}

static int
lightest(const Sketch *sketch)
{
	int found = 0;

	for (int i = 1; i < SKETCH_KEYS; i++)
	{
		if (sketch->weights[i] < sketch->weights[found])
			found = i;
	}
	return found;
}

static int
find_or_enter(Sketch *sketch, uint64 hash, Str text)
{
	HotKey *key;
	int place;

	for (place = 0; place < sketch->count; place++)
	{
		if (sketch->hashes[place] == hash)
			return place;
	}
	place = sketch->count < SKETCH_KEYS ? sketch->count++ : lightest(sketch);
	sketch->hashes[place] = hash;
	key = &sketch->keys[place];
	key->inherited = sketch->weights[place];
	key->throttled = 0;
	key_text_set(&key->text, text);
	return place;
}

int
sketch_add(Sketch *sketch, uint64 hash, Str key, double weight, int64 now)
{
	int place;

	if (sketch->count == 0)
		sketch->aged_at = now;
	sketch_age(sketch, now);
	place = find_or_enter(sketch, hash, key);
	sketch->weights[place] += weight;
	return place;
}

void
sketch_record(const Charge *charge, int64 now)
{
	SlotKey key = {MyDatabaseId, charge->table, charge->relation,
				   charge->flow};
	slock_t *held;
	Sketch *sketch = pool_lock(&sketch_pool, key, now, &held);
	int place;

	Assert(charge->key.data != NULL);

	place = sketch_add(sketch, charge->key_hash, charge->key, charge->units,
					   now);
	sketch->keys[place].throttled += charge->throttled;
	sketch->keys[place].partition = charge->partition;
	SpinLockRelease(held);
}
