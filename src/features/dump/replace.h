/* Hands a table's subscriptions and tags on to the one that replaces it. */
#ifndef DYNAMO_DUMP_REPLACE_H
#define DYNAMO_DUMP_REPLACE_H

#include "core/table/table.h"

extern void replace_init(void);

/*
 * Call it before storing a restored table's definition.  If that has no tags,
 * it gets those of the table that it replaces.
 */
extern void replace_inherit(const char *name, Json *definition);

/* Are its tags still the inherited ones?  This is true at most once. */
extern bool replace_give_up_tags(const Table *table);

#endif
