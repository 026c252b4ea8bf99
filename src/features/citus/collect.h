/* Brings the changes in a journal to the index queue and the stream. */
#ifndef DYNAMO_CITUS_COLLECT_H
#define DYNAMO_CITUS_COLLECT_H

#include "features/citus/journal.h"

typedef enum Collected
{
	COLLECTED_SOME, /* and there are more */
	COLLECTED_ALL,
	COLLECTED_LAST /* no write adds more until the table is changed */
} Collected;

/*
 * Collects one batch from the journal of that name.  Drops an empty journal
 * once its table is gone or is no longer distributed, as after a restore.
 * *taken is left alone if the journal cannot be read yet, or is gone.
 */
extern Collected collect_journal(const char *name, JournalTaken *taken);

#endif
