/* The job that imports files into a table. */
#ifndef DYNAMO_TRANSFER_IMPORT_IMPORT_H
#define DYNAMO_TRANSFER_IMPORT_IMPORT_H

#include "features/transfer/job/job.h"

extern const JobKind import_job;

/*
 * The options are named as the arguments of dynamo_import(), from source on.
 * With "is_prefix", the source is the start of the files' paths.
 */
extern Job *import_start(Str table_name, Json *options, bool background);

/*
 * A hidden table shows as CREATING, until the import that is filling it ends.
 */
extern void import_set_table_hidden(const char *table_name, bool hidden);

#endif
