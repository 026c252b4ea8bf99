/* The forms of the statements that pg_dump writes. */
#ifndef DYNAMO_DUMP_SCRIPT_H
#define DYNAMO_DUMP_SCRIPT_H

#include "nodes/parsenodes.h"

/* Is this the setting that every script has before its first object? */
extern bool script_begins(const Node *node);

/* Is this one of the statements that --clean adds? */
extern bool script_drops(const Node *node);

/*
 * Returns the command, or NULL unless the statement is an ALTER TABLE or ALTER
 * INDEX with exactly one.
 */
extern const AlterTableCmd *script_alteration(const Node *node);

/*
 * Returns the relation whose definition, privileges or comments the statement
 * changes, or NULL.  An index or a statistics object stands for its relation.
 */
extern const RangeVar *script_relation(const Node *node);

#endif
