/* Empties a table's indexes when TRUNCATE empties the table. */
#ifndef DYNAMO_INDEX_TRUNCATE_H
#define DYNAMO_INDEX_TRUNCATE_H

#include "core/table/table.h"

extern void truncate_init(void);

extern void truncate_note_partition(Table *table, Relation partition);

#endif
