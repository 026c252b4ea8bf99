/*
 * Undoes a cut-over, by listing the writes that bring the source up to date.
 *
 * The user sends these requests to the source, so a wrong one destroys data.
 * Both tables therefore come from a completed job, and not from arguments.  An
 * item that the local table lacks must then have been deleted from it, and
 * cannot just be one that was never copied.
 */
#include "postgres.h"

#include "core/item/json_text.h"
#include "features/transfer/migration/comparison.h"
#include "features/transfer/migration/migration.h"
#include "features/transfer/migration/remote_table.h"
#include "features/transfer/migration/reverse.h"

typedef struct Reversal
{
	Json *source_table;
	RequestVisitor visit;
	void *context;
} Reversal;

static void
reverse_difference(const Jsonb *key, const Jsonb *source_item,
				   const Jsonb *local_item, void *context)
{
	const Reversal *reversal = context;
	Json *request = json_new(JSON_OBJECT);
	StringInfoData text;

	json_put(request, "TableName", reversal->source_table);
	json_put(request, local_item ? "Item" : "Key",
			 json_new_stored(local_item ? local_item : key));
	initStringInfo(&text);
	json_write(&text, request);
	reversal->visit(local_item ? "put-item" : "delete-item", text.data,
					reversal->context);
}

void
migration_reverse(int64 job_id, RequestVisitor visit, void *context)
{
	const Job *job = job_open(job_id);
	Reversal reversal = {json_get(job->request, "source_table"), visit,
						 context};

	if (job->kind != &migration_job || strcmp(job->status, JOB_COMPLETED) != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("job " INT64_FORMAT " is not a completed migration",
					   job_id));
	if (!job_is_of(job, catalog_open(str_from_cstring(job->table_name),
									 AccessShareLock)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table %s has been deleted and created again",
					   job->table_name));
	remote_table_require_id(remote_open(
								json_get_cstring(job->request, "server")),
							reversal.source_table,
							json_get(job->request, "source_table_id"));
	(void) comparison_run(json_copy(job->request), reverse_difference,
						  &reversal);
}
