/*
 * Many rows of a global index to a statement, where each statement is a round
 * trip.  As for rows.h, call these only as the table's owner.
 */
#ifndef DYNAMO_INDEX_BULK_H
#define DYNAMO_INDEX_BULK_H

#include "core/table/index_definition.h"

typedef struct EntryWriter EntryWriter;

extern EntryWriter *entry_writer_begin(Table *table,
									   const SecondaryIndex *index);

/* Gives the item its entry, if it is due one.  No item may come twice. */
extern void entry_writer_add(EntryWriter *writer, const Jsonb *item);
extern void entry_writer_end(EntryWriter *writer);

/* Makes the index agree with the items that these tasks have the keys of. */
extern void index_refresh_many(Table *table, const SecondaryIndex *index,
							   const List *tasks);

#endif
