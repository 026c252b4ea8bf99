/*
 * What the present transaction has done to each of some objects.
 *
 * The hash table outlives transactions, because making one would cost more
 * than a small write does.
 */
#include "postgres.h"

#include "core/util/tally.h"

void *
tally_enter(Tally *tally, int64 key)
{
	TallyEntry *entry;
	bool found;

	if (tally->by_key == NULL)
		tally->by_key = hash_create(tally->name, 32,
									&(HASHCTL){.keysize = sizeof(int64),
											   .entrysize = tally->entry_size},
									HASH_ELEM | HASH_BLOBS);
	entry = hash_search(tally->by_key, &key, HASH_ENTER, &found);
	if (!found)
	{
		memset(entry, 0, tally->entry_size);
		*entry = (TallyEntry){key, tally->first};
		tally->first = entry;
	}
	return entry;
}

bool
tally_clear_at_end(Tally *tally, XactEvent event)
{
	if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_PREPARE &&
		event != XACT_EVENT_ABORT)
		return false;
	while (tally->first != NULL)
	{
		int64 key = tally->first->key;

		tally->first = tally->first->next;
		hash_search(tally->by_key, &key, HASH_REMOVE, NULL);
	}
	return true;
}
