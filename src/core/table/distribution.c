/* The default Distribution, under which nothing is distributed. */
#include "postgres.h"

#include "core/table/distribution.h"
#include "core/util/role.h"

static bool
is_installed(void)
{
	return false;
}

static void
table_loaded(Table *table, const char *relation)
{
}

static bool
ended_deadlock(const ErrorData *error)
{
	return false;
}

static Table *
shard_written(Relation partition)
{
	return NULL;
}

static void
rows_indexed(void)
{
}

static bool
keeps_items(Relation truncated)
{
	return false;
}

static const Distribution no_distribution = {
	.is_installed = is_installed,
	.table_loaded = table_loaded,
	.ended_deadlock = ended_deadlock,
	.shard_written = shard_written,
	.rows_indexed = rows_indexed,
	.keeps_items = keeps_items,
};

const Distribution *distribution = &no_distribution;

void
distribution_provide(const Distribution *provided)
{
	Assert(distribution == &no_distribution);
	distribution = provided;
}

bool
journal_shuts_out(const Table *table, Oid role)
{
	return table->distributed && role != extension_owner() &&
		   journal_is_being_altered(table->journal);
}
