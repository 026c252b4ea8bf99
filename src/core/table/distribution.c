/* What the Distribution interface does where nothing is distributed. */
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

void
distribution_table_opened(const Table *table, LOCKMODE lock)
{
	if (table->distributed)
		distribution->table_opened(table, lock);
}

void
distribution_table_changed(const Table *before, const Table *after)
{
	if (after->distributed)
		distribution->table_changed(before, after);
}

bool
distribution_lock_key(const Table *table, const Key *key, KeyLock lock)
{
	return !table->distributed || distribution->lock_key(table, key, lock);
}

bool
distribution_begin_write(const Table *table, bool in_task)
{
	return table->distributed && distribution->begin_write(in_task);
}

void
distribution_end_write(const Table *table, bool began)
{
	if (table->distributed)
		distribution->end_write(began);
}

void
distribution_pass_write_mode(const Table *table, WriteMode mode, bool on)
{
	if (table->distributed)
		distribution->pass_write_mode(mode, on);
}

void
distribution_run_ddl(const Table *table, const char *sql)
{
	if (table->distributed)
		distribution->run_ddl(sql);
	else
		statement_run(sql, NULL, NULL, NULL);
}

bool
journal_shuts_out(const Table *table, Oid role)
{
	return table->distributed && role != extension_owner() &&
		   journal_is_being_altered(table->journal);
}
