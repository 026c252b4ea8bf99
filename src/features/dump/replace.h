/* Hands a table's subscriptions and tags on to the one that replaces it. */
#ifndef DYNAMO_DUMP_REPLACE_H
#define DYNAMO_DUMP_REPLACE_H

#include "core/table/table.h"

extern void replace_init(void);

/*
 * Call this before storing a restored table's definition.  A definition
 * without tags gets those of the table that it replaces.
 */
extern void replace_inherit(const char *name, Json *definition);

/*
 * Returns true, at most once, if the table still has just the tags that it
 * inherited, so that the dump's may replace them.
 */
extern bool replace_give_up_tags(const Table *table);

#endif
