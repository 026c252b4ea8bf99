/*
 * DynamoDB's operations, each a function from a request to a reply.
 *
 * An operation runs in the caller's transaction, as the current user.  It
 * allocates in the current memory context and frees nothing.  It fails by
 * raising an error, so the rollback undoes whatever it had done.  No IAM
 * policy admits it until features/auth/actions.c says how.
 */
#ifndef DYNAMO_REQUEST_OPERATION_H
#define DYNAMO_REQUEST_OPERATION_H

#include "core/request/consistency.h"
#include "core/request/shape.h"
#include "features/capacity/usage.h"

typedef struct Operation
{
	const char *name;
	const Field *shape;
	Json *(*run)(const Json *request);
	Consistency consistency;
	bool of_streams; /* belongs to the service DynamoDB Streams */
} Operation;

/* The address at which the client reached us; data is NULL in SQL. */
extern Str operation_endpoint;

/* For a higher layer, while the library loads.  The array ends with NULL. */
extern void operation_register(const Operation *const *family);

/* Raises UnknownOperationException. */
extern const Operation *operation_find(Str name);

extern Json *operation_run(const Operation *operation, const Json *request);

/* For a door that may try again, and so begins and ends the usage itself. */
extern Json *operation_attempt(const Operation *operation, const Json *request,
							   Usage *usage);

extern const Operation op_batch_execute_statement;
extern const Operation op_batch_get_item;
extern const Operation op_batch_write_item;
extern const Operation op_create_table;
extern const Operation op_delete_item;
extern const Operation op_delete_table;
extern const Operation op_describe_continuous_backups;
extern const Operation op_describe_endpoints;
extern const Operation op_describe_limits;
extern const Operation op_describe_stream;
extern const Operation op_describe_table;
extern const Operation op_describe_time_to_live;
extern const Operation op_execute_statement;
extern const Operation op_execute_transaction;
extern const Operation op_get_item;
extern const Operation op_get_records;
extern const Operation op_get_shard_iterator;
extern const Operation op_list_streams;
extern const Operation op_list_tables;
extern const Operation op_list_tags_of_resource;
extern const Operation op_put_item;
extern const Operation op_query;
extern const Operation op_scan;
extern const Operation op_tag_resource;
extern const Operation op_transact_get_items;
extern const Operation op_transact_write_items;
extern const Operation op_untag_resource;
extern const Operation op_update_continuous_backups;
extern const Operation op_update_item;
extern const Operation op_update_table;
extern const Operation op_update_time_to_live;

#endif
