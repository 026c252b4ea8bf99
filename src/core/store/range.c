/*
 * Reads items in key order.
 *
 * Each read is an index scan, merged across partitions, that starts at the
 * cursor and runs until the visitor has had enough.  So a page costs the same
 * wherever it starts.
 */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "core/durability/durability.h"
#include "core/store/as_owner.h"
#include "core/store/change.h"
#include "core/store/direct_partition.h"
#include "core/store/pgaudit.h"
#include "core/store/plan.h"
#include "core/store/range.h"
#include "core/store/read_barrier.h"
#include "core/store/segment.h"
#include "core/store/segment_read.h"
#include "core/table/distribution.h"

/*
 * A statement under construction.  Its conditions decide its variant; their
 * text is needed only the first time.
 */
typedef struct RangeStatement
{
	const RowSource *source;
	Arguments arguments;
	int variant;
	StringInfo sql; /* NULL once the plan is saved */
} RangeStatement;

typedef enum RangeClause
{
	CLAUSE_PARTITION = 1 << 0,
	CLAUSE_GE = 1 << 1,
	CLAUSE_GT = 1 << 2,
	CLAUSE_LE = 1 << 3,
	CLAUSE_LT = 1 << 4,
	CLAUSE_AFTER = 1 << 5,
	CLAUSE_SEGMENT = 1 << 6,
	CLAUSE_BACKWARD = 1 << 7,
	CLAUSE_UNTIL = 1 << 8,
	CLAUSE_KEYS_ONLY = 1 << 9,
	CLAUSE_PARTITIONS = 1 << 10,
	CLAUSE_NO_ROWS = 1 << 11,
	VARIANTS_PER_SOURCE = 1 << 12
} RangeClause;

#define add_clause(statement, clause, ...) \
	do \
	{ \
		(statement)->variant |= (clause); \
		if ((statement)->sql != NULL) \
			appendStringInfo((statement)->sql, __VA_ARGS__); \
	} while (0)

RowSource
storage_table_source(const Table *table)
{
	RowSource source = {
		.relid = table->relid,
		.relation = table->relation,
		.partition_type = key_column_type(table->key.attributes[0].type),
	};

	if (table_has_sort_key(table))
	{
		source.sort_key = "sk";
		source.sort_type = key_column_type(table->key.attributes[1].type);
	}
	return source;
}

static void
add_bound(RangeStatement *statement, Bound bound, bool is_lower)
{
	bool inclusive = bound.kind == BOUND_INCLUSIVE;
	RangeClause clause;
	int n;

	if (bound.kind == BOUND_NONE)
		return;
	if (is_lower)
		clause = inclusive ? CLAUSE_GE : CLAUSE_GT;
	else
		clause = inclusive ? CLAUSE_LE : CLAUSE_LT;
	n = argument_add(&statement->arguments, statement->source->sort_type,
					 bound.value);
	add_clause(statement, clause, " AND %s" SQL_OP("%s%s") "$%d",
			   statement->source->sort_key, is_lower ? ">" : "<",
			   inclusive ? "=" : "", n);
}

static void
add_query_clauses(RangeStatement *statement, const RowRange *range)
{
	Bound lower = range->lower;
	Bound upper = range->upper;

	argument_add(&statement->arguments, statement->source->partition_type,
				 range->partition);
	add_clause(statement, CLAUSE_PARTITION, " AND pk" SQL_OP("=") "$1");

	if (range->after != NULL)
		*(range->backward ? &upper : &lower) = (Bound){BOUND_EXCLUSIVE,
													   range->after->sort};
	add_bound(statement, lower, true);
	add_bound(statement, upper, false);
}

static void
add_position(RangeStatement *statement, RangeClause clause,
			 const Position *position)
{
	const RowSource *source = statement->source;
	const char *test = clause == CLAUSE_AFTER ? ">" : "<=";
	int n;

	if (position == NULL)
		return;
	n = argument_add(&statement->arguments, source->partition_type,
					 position->partition);
	if (source->sort_key == NULL)
		add_clause(statement, clause, " AND pk" SQL_OP("%s") "$%d", test, n);
	else
	{
		argument_add(&statement->arguments, source->sort_type, position->sort);
		add_clause(statement, clause,
				   " AND (pk, %s)" SQL_OP("%s") "($%d, $%d)", source->sort_key,
				   test, n, n + 1);
	}
}

static void
add_scan_clauses(RangeStatement *statement, const RowRange *range)
{
	Arguments *arguments = &statement->arguments;

	add_position(statement, CLAUSE_AFTER, range->after);
	if (range->partitions != NULL)
	{
		int n = argument_add(arguments,
							 get_array_type(statement->source->partition_type),
							 PointerGetDatum(range->partitions));

		add_clause(statement, CLAUSE_PARTITIONS,
				   " AND pk" SQL_OP("=") "ANY ($%d)", n);
	}

	/* An empty segment still runs its statement, which checks privileges. */
	if (range->segment >= SEGMENTS_WITH_KEYS)
		add_clause(statement, CLAUSE_NO_ROWS, " AND false");
	else if (range->total_segments > 1)
	{
		int n = argument_add(arguments, INT4OID,
							 Int32GetDatum(range->total_segments));

		argument_add(arguments, INT4OID, Int32GetDatum(range->segment));
		add_clause(statement, CLAUSE_SEGMENT,
				   " AND dynamo_internal.segment(pk, $%d)" SQL_OP("=") "$%d",
				   n, n + 1);
	}
}

/* Derived relations' columns are cast, since their owner can alter them. */
static void
add_columns(RangeStatement *statement, const RangeChunk *chunk)
{
	const RowSource *source = statement->source;
	const char *cast = source->derived ? "::pg_catalog.bytea" : "";

	if (chunk->visit == NULL)
		add_clause(statement, CLAUSE_KEYS_ONLY, "SELECT true");
	else
		add_clause(statement, 0, "SELECT item%s",
				   source->derived ? "::pg_catalog.jsonb" : "");
	if (chunk->max_rows > 0)
		add_clause(statement, 0, ", pk%s", cast);
	if (chunk->max_rows > 0 && source->sort_key != NULL)
		add_clause(statement, 0, ", %s%s", source->sort_key, cast);
}

static RangeStatement
make_statement(const RowSource *source, const RowRange *range,
			   const RangeChunk *chunk, StringInfo sql)
{
	RangeStatement statement = {source,
								{0},
								source->id * VARIANTS_PER_SOURCE,
								sql};
	const char *direction = range->backward ? " DESC" : "";

	add_columns(&statement, chunk);
	add_clause(&statement, 0, " FROM %s WHERE %s", source->relation,
			   source->derived ? "item IS NOT NULL" : "true");
	if (source->sparse)
		add_clause(&statement, 0, " AND %s IS NOT NULL", source->sort_key);

	if (range->keyed)
		add_query_clauses(&statement, range);
	else
		add_scan_clauses(&statement, range);
	add_position(&statement, CLAUSE_UNTIL, chunk->until);

	add_clause(&statement, range->backward ? CLAUSE_BACKWARD : 0,
			   " ORDER BY pk%s", direction);
	if (source->sort_key != NULL)
		add_clause(&statement, 0, ", %s%s", source->sort_key, direction);
	if (chunk->max_rows > 0)
	{
		int n = argument_add(&statement.arguments, INT8OID,
							 Int64GetDatum(chunk->max_rows));

		add_clause(&statement, 0, " LIMIT $%d", n);
	}
	return statement;
}

static Datum
copy_key(const TupleTableSlot *row, int column)
{
	if (row->tts_isnull[column])
		elog(ERROR, "a row has no key");
	return PointerGetDatum(PG_DETOAST_DATUM_COPY(row->tts_values[column]));
}

static bool
visit_row(TupleTableSlot *row, void *context)
{
	RangeChunk *chunk = context;
	const Jsonb *item;

	if (++chunk->rows == chunk->max_rows)
	{
		Position *end = palloc(sizeof(Position));

		*end = (Position){copy_key(row, 1),
						  chunk->source->sort_key ? copy_key(row, 2) : 0};
		chunk->end = end;
	}
	if (chunk->visit == NULL)
		return true;
	item = DatumGetJsonbPCopy(row->tts_values[0]);
	chunk->bytes += VARSIZE(item);
	chunk->stopped = !chunk->visit(item, chunk->context);
	return !chunk->stopped;
}

void
storage_read_chunk(Table *table, const RowRange *range, RangeChunk *chunk)
{
	const RowSource *source = chunk->source;
	RangeStatement statement = make_statement(source, range, chunk, NULL);
	PlanId id = {PLAN_RANGE, statement.variant};
	SPIPlanPtr plan;

	/* Without a sort key, the previous page read the only matching row. */
	if (range->keyed && range->after != NULL && source->sort_key == NULL)
		return;

	if (range->keyed && OidIsValid(source->relid) && !table->distributed)
		id.partition = direct_partition_find(source->relid,
											 source->partition_type,
											 range->partition, ACCESS_READ);
	plan = plan_find(table, id);
	if (plan == NULL)
	{
		RowSource target = *source;

		target.relation = direct_partition_sql(id.partition, source->relation);
		statement = make_statement(&target, range, chunk, makeStringInfo());
		plan = plan_save(table, id, statement.sql->data, &statement.arguments);
	}
	pgaudit_announce(table, source->derived, plan, &statement.arguments);
	if (range->keyed && !source->derived)
		read_barrier_defer(table, plan);
	if (range->snapshot == InvalidSnapshot)
	{
		statement_run_plan(plan, &statement.arguments, visit_row, chunk);
		return;
	}
	PushActiveSnapshot(range->snapshot);
	statement_run_in_snapshot(plan, &statement.arguments, visit_row, chunk);
	PopActiveSnapshot();
}

void
storage_read_range(Table *table, const RowSource *source,
				   const RowRange *range, ItemVisitor visit, void *context)
{
	RangeChunk whole = {source, .visit = visit, .context = context};
	OwnerSwitch owner_switch;

	/*
	 * Derived relations need no wait: the background worker that writes them
	 * makes its commits durable before anyone sees them.
	 */
	if (range->keyed && !source->derived)
		durable_read_note(table, range->partition);
	else if (!source->derived)
		durability_note_read_of_all();

	if (!source->derived)
		as_owner_begin(&owner_switch, table, false);
	if (table->distributed)
		distribution->read_range(table, *range, whole);
	else if (range->total_segments <= 1 || !segment_read(table, range, &whole))
		storage_read_chunk(table, range, &whole);
	if (!source->derived)
		as_owner_end(&owner_switch, table);
	if (range->keyed && !source->derived)
		durable_read_await(table, range->partition);
}

void
storage_require_select(const Table *table)
{
	if (table->as_owner)
		return;
	if (schema_aclcheck(get_rel_namespace(table->relid), GetUserId(),
						ACL_USAGE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SCHEMA, TABLE_SCHEMA);
	if (pg_class_aclcheck(table->relid, GetUserId(), ACL_SELECT) !=
			ACLCHECK_OK &&
		pg_attribute_aclcheck(table->relid, get_attnum(table->relid, "item"),
							  GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, table->name);
}
