/*
 * What the present transaction has done to each of some objects.
 *
 * The hash table outlives transactions, because making one would cost more
 * than a small write does.
 */
#include "postgres.h"

#include "core/util/uncommitted.h"

void *
uncommitted_enter(UncommittedSet *set, int64 key)
{
	UncommittedEntry *entry;
	bool found;

	if (set->by_key == NULL)
		set->by_key = hash_create(set->name, 32,
								  &(HASHCTL){.keysize = sizeof(int64),
											 .entrysize = set->entry_size},
								  HASH_ELEM | HASH_BLOBS);
	entry = hash_search(set->by_key, &key, HASH_ENTER, &found);
	if (!found)
	{
		memset(entry, 0, set->entry_size);
		*entry = (UncommittedEntry){key, set->first};
		set->first = entry;
	}
	return entry;
}

bool
uncommitted_clear_at_end(UncommittedSet *set, XactEvent event)
{
	if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_PREPARE &&
		event != XACT_EVENT_ABORT)
		return false;
	while (set->first != NULL)
	{
		int64 key = set->first->key;

		set->first = set->first->next;
		hash_search(set->by_key, &key, HASH_REMOVE, NULL);
	}
	return true;
}
