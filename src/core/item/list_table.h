/* A hash table of the elements of a list that is searched many times. */
#ifndef DYNAMO_ITEM_LIST_TABLE_H
#define DYNAMO_ITEM_LIST_TABLE_H

#include "core/item/value.h"

typedef struct ListTable ListTable;

/* The list must not be empty, and must outlive the table. */
extern const ListTable *list_table_build(const Value *list);
extern bool list_table_has(const ListTable *table, const Value *element);

#endif
