/* Creates and drops the relations of global indexes and item collections. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "core/store/relation.h"
#include "core/table/names.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/index/relation.h"

void
index_relation_register(const Table *table, const SecondaryIndex *index)
{
	Arguments arguments = {.nulls = {[3] = index->name == NULL}};

	argument_add(&arguments, INT8OID, Int64GetDatum(index->id));
	argument_add_text(&arguments, table->name);
	argument_add_text(&arguments, derived_name(table->name, index->suffix));
	argument_add_text(&arguments, index->name ? index->name : "");
	statement_run_internal("INSERT INTO dynamo_internal.queued_indexes "
						   "(id, table_name, relation, index_name) "
						   "VALUES ($1, $2, $3, $4)",
						   &arguments, NULL, NULL);
}

void
index_relation_create(const Table *table, const SecondaryIndex *index,
					  bool sharded)
{
	const char *key = quote_identifier(
		derived_name(table->name, psprintf("%s_pkey", index->suffix)));
	RoleSwitch outer = role_enter(extension_owner());

	if (index->kind == INDEX_COLLECTIONS)
		statement_format(
			"CREATE TABLE %s (pk bytea CONSTRAINT %s PRIMARY KEY, "
			"bytes bigint NOT NULL) "
			"USING heap WITH (" PARTITION_OPTIONS ")",
			index->relation, key);
	else
	{
		statement_format("CREATE TABLE %s (pk bytea, sk bytea, " ITEM_COLUMN
						 ", CONSTRAINT %s "
						 "PRIMARY KEY (pk, sk)) PARTITION BY HASH (pk)",
						 index->relation, key);
		relation_create_partitions(index->relation, table->name, index->suffix,
								   index->definition, sharded, "heap");
	}
	relation_revoke_default_privileges(index->relation);
	index_relation_register(table, index);
	role_leave(outer);
	relation_change_owner(index_relid(table, index), table->owner);
}

/*
 * The trigger drop_queued_index does the rest: see sql/install/50_indexes.sql.
 */
void
index_relation_drop(const SecondaryIndex *index)
{
	Arguments arguments = {0};

	argument_add(&arguments, INT8OID, Int64GetDatum(index->id));
	statement_run_internal("DELETE FROM dynamo_internal.queued_indexes "
						   "WHERE id = $1",
						   &arguments, NULL, NULL);
}
