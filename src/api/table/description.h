/* DynamoDB's TableDescription. */
#ifndef DYNAMO_API_TABLE_DESCRIPTION_H
#define DYNAMO_API_TABLE_DESCRIPTION_H

#include "core/table/table.h"

extern Json *table_description(Table *table, const char *status);

/* Describes a table that is known to be empty, without measuring it. */
extern Json *new_table_description(Table *table);

#endif
