/* UpdateTable's GlobalSecondaryIndexUpdates. */
#ifndef DYNAMO_INDEX_OPTION_H
#define DYNAMO_INDEX_OPTION_H

#include "core/request/shape.h"
#include "core/table/table.h"

#define INDEX_UPDATES "GlobalSecondaryIndexUpdates"

extern const Field index_update_element;

/* Checks what it can without the table, and returns the lock to take on it. */
extern LOCKMODE index_updates_check(const Json *request);

/* The definition already has its new billing mode. */
extern void index_updates_edit(Json *definition, const Json *request);

/* Creates and drops relations, once the new definition is stored. */
extern void index_updates_match_relations(const Table *before, Table *after);

#endif
