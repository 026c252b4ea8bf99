/*
 * Writes many rows of a global index with each statement, for a distributed
 * table, where a statement is a round trip.  As for rows.h, call these
 * functions only as the table's owner.
 */
#ifndef DYNAMO_INDEX_BULK_H
#define DYNAMO_INDEX_BULK_H

#include "core/table/index_definition.h"

typedef struct EntryWriter EntryWriter;

extern EntryWriter *entry_writer_begin(Table *table,
									   const SecondaryIndex *index);

/*
 * Writes the item's index entry, if the item belongs in the index.  No item
 * may be added twice.
 */
extern void entry_writer_add(EntryWriter *writer, const Jsonb *item);
extern void entry_writer_end(EntryWriter *writer);

/* Makes the index agree with the items whose keys these changes hold. */
extern void index_refresh_many(Table *table, const SecondaryIndex *index,
							   const List *changes);

#endif
