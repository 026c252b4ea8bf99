/* Creating a table, for CreateTable and for a new replica. */
#ifndef DYNAMO_API_TABLE_TABLES_H
#define DYNAMO_API_TABLE_TABLES_H

#include "core/table/option.h"

/*
 * Stores change->definition, creates the relations, and applies the options.
 */
extern void table_create(const char *name, TableChange *change);

#endif
