/*
 * The copy of a table's definition that its relation carries, as a security
 * label, so that pg_dump writes it wherever it writes the relation.
 *
 * Only a restore reads a label.  Every role can see labels, so they leave out
 * the tags, and say only that there were some: a policy's Deny must not take
 * a restored table for one without tags.  They also leave out the replicas,
 * which no restore brings back.  Resource policies stay in, and so are as
 * public as grants and row policies are.
 */
#ifndef DYNAMO_TABLE_LABEL_H
#define DYNAMO_TABLE_LABEL_H

#include "core/table/table.h"

#define LABEL_PROVIDER "dynamo"

/* Call this whenever the table's row in the catalog has changed. */
extern void label_write(const Table *table);

/* Returns the definition, which is not yet checked, and the table's name. */
extern Json *label_parse(const char *label, char **table_name);

#endif
