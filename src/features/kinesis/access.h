/* What a role needs in order to send a table's changes to Kinesis. */
#ifndef DYNAMO_KINESIS_ACCESS_H
#define DYNAMO_KINESIS_ACCESS_H

#include "core/table/table.h"
#include "features/remote/remote.h"
#include "features/stream/stream.h"

typedef struct KinesisArn
{
	Str region;
	Str name;
} KinesisArn;

/* Raises ValidationException unless this is the ARN of a Kinesis stream. */
extern KinesisArn kinesis_arn_parse(const char *arn);

/*
 * Opens the foreign server as the current user, and checks that it is in the
 * stream's region.
 */
extern Remote *kinesis_open_server(const char *arn);

/*
 * Raises an error unless the current user may read all of every item in the
 * private stream.  table is NULL if it has been deleted.
 */
extern void kinesis_check_reader(const Table *table, const Stream *stream);

#endif
