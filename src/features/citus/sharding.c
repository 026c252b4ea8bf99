/* Has Citus distribute the relations behind a table. */
#include "postgres.h"

#include "replication/origin.h"

#include "core/util/statement.h"
#include "features/citus/nodes.h"
#include "features/citus/sharding.h"

static bool distributing;

/*
 * Truncates the rows that Citus left on the coordinator.  Streams and indexes
 * ignore whatever is done under the origin DoNotReplicateId.
 */
static void
empty_local_copy(const char *relation)
{
	RepOriginId origin = replorigin_session_origin;
	Arguments arguments = arguments_of_text(relation);

	replorigin_session_origin = DoNotReplicateId;
	PG_TRY();
	{
		nodes_run_internal(
			"SELECT truncate_local_data_after_distributing_table("
			"$1::regclass)",
			&arguments, NULL, NULL);
	}
	PG_FINALLY();
	{
		replorigin_session_origin = origin;
	}
	PG_END_TRY();
}

void
sharding_distribute(const char *relation, const char *beside, int shard_count)
{
	Arguments arguments = {.nulls = {[2] = shard_count == 0}};

	argument_add_text(&arguments, relation);
	argument_add_text(&arguments, beside ? beside : "none");
	argument_add(&arguments, INT4OID, Int32GetDatum(shard_count));
	distributing = true;
	PG_TRY();
	{
		nodes_run_internal(
			"SELECT create_distributed_table($1::regclass, 'pk', "
			"colocate_with => $2, shard_count => $3)",
			&arguments, NULL, NULL);
	}
	PG_FINALLY();
	{
		distributing = false;
	}
	PG_END_TRY();
	empty_local_copy(relation);
}

bool
sharding_is_running(void)
{
	return distributing;
}

static int
count_shards(const Table *table)
{
	Arguments arguments = {0};
	int64 count = 0;

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(table->relid));
	statement_run_internal("SELECT count(*) FROM pg_dist_shard "
						   "WHERE logicalrelid = $1",
						   &arguments, collect_int64, &count);
	return (int) count;
}

void
sharding_distribute_index(const Table *table, const SecondaryIndex *index)
{
	if (index->kind == INDEX_GLOBAL)
		sharding_distribute(index->relation, NULL, count_shards(table));
}
