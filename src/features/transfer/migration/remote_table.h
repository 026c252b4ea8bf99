/* The definition of a table in a remote DynamoDB. */
#ifndef DYNAMO_TRANSFER_MIGRATION_REMOTE_TABLE_H
#define DYNAMO_TRANSFER_MIGRATION_REMOTE_TABLE_H

#include "core/item/json.h"
#include "features/remote/remote.h"

typedef struct RemoteTable
{
	Json *description;
	Json *tags;
	Json *id;		  /* NULL if the source gives none */
	int64 item_count; /* an estimate */
} RemoteTable;

extern RemoteTable remote_table_describe(const Remote *remote, Json *name);

/*
 * Raises an error if the table of that name now has another id.  Does nothing
 * if id is NULL.
 */
extern void remote_table_require_id(const Remote *remote, Json *name,
									const Json *id);

/* Returns NULL if time to live is off. */
extern Json *remote_table_ttl_attribute(const Remote *remote, Json *name);

/*
 * Returns the ARN of the table's stream.  Raises an error unless it has a
 * stream with new images.
 */
extern Json *remote_table_stream(const RemoteTable *table);

/*
 * Returns a CreateTable request for a copy of the table, with no stream or
 * time to live.
 */
extern Json *remote_table_request(const RemoteTable *table, const char *name);

#endif
