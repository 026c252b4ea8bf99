/*
 * dynamo_create_view: a view of a table with a typed column per attribute.
 *
 * Names and paths reach the SQL only as quoted identifiers and literals.  The
 * view is made and read with the caller's own privileges.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/expr/path_syntax.h"
#include "core/item/binary.h"
#include "core/item/moment.h"
#include "core/request/arguments.h"
#include "core/request/shape.h"
#include "core/util/digest.h"
#include "core/util/exception.h"
#include "sql/view/discovery.h"

PG_FUNCTION_INFO_V1(dynamo_create_view);

#define NAME_MAX_BYTES (NAMEDATALEN - 1)
#define NAME_DIGEST_LENGTH 8

/* The function's arguments. */
enum
{
	VIEW_NAME = 1,
	COLUMNS,
	ENTITY_ATTRIBUTE,
	ENTITY,
	FILTER,
	EXPRESSION_VALUES,
	EXPRESSION_NAMES,
	SAMPLE_PERCENT,
	VIEW_SCHEMA,
	PLAIN
};

typedef struct ColumnType
{
	const char *name;
	const char *accessor;
	const char *escaped_accessor; /* NULL if the type has no strings */
} ColumnType;

/*
 * The first entries are indexed by ValueType, and give the column for a
 * discovered attribute of that type.
 */
static const ColumnType column_types[] = {
	[VALUE_S] = {"text", "dynamo_text", "dynamo_stored_text"},
	[VALUE_N] = {"numeric", "dynamo_numeric"},
	[VALUE_B] = {"bytea", "dynamo_bytea"},
	[VALUE_SS] = {"text[]", "dynamo_text_array", "dynamo_stored_text_array"},
	[VALUE_NS] = {"numeric[]", "dynamo_numeric_array"},
	[VALUE_BS] = {"bytea[]", "dynamo_bytea_array"},
	[VALUE_BOOL] = {"boolean", "dynamo_boolean"},
	[VALUE_NULL] = {"jsonb", "dynamo_jsonb", "dynamo_stored_jsonb"},
	[VALUE_L] = {"jsonb", "dynamo_jsonb", "dynamo_stored_jsonb"},
	[VALUE_M] = {"jsonb", "dynamo_jsonb", "dynamo_stored_jsonb"},
	{"bigint", "dynamo_bigint"},
	{"timestamptz", "dynamo_timestamp"},
	{"boolean[]", "dynamo_boolean_array"},
};

static const Field columns_shape[] = {
	{"columns", FIELD_LIST,
	 .element =
		 ELEMENT(FIELD_STRUCT,
				 .members = MEMBERS({"path", FIELD_STRING, .required = true},
									{"type", FIELD_STRING, .required = true},
									{"name", FIELD_STRING, .min = 1},
									{"epoch_unit", FIELD_STRING},
									{"escaped", FIELD_BOOL}))},
	{0},
};

typedef struct ViewColumn
{
	Str path;
	const ColumnType *type;
	const char *key_sql; /* NULL unless the column is one of the keys */
	Str epoch_unit;
	bool escaped;
	Str default_name;
	const char *name; /* NULL until it is given or chosen */
} ViewColumn;

static void
check_name(Str name, const char *what)
{
	if (name.len == 0 || name.len > NAME_MAX_BYTES)
		validation_error("%s must have 1 to %d bytes: %s", what,
						 NAME_MAX_BYTES, exception_excerpt(name));
}

static ViewColumn *
add_column(List **columns, Str path_text, const ColumnType *type)
{
	const Path *path = path_parse(path_text);
	ViewColumn *column = palloc0(sizeof(ViewColumn));

	if (list_length(*columns) == MaxHeapAttributeNumber)
		ereport(ERROR,
				errexception(EXC_VALIDATION,
							 "A view can have at most %d columns",
							 MaxHeapAttributeNumber),
				errhint("List the columns that you need."));
	column->path = path_text;
	column->type = type;
	column->default_name = path->length == 1 ? path_attribute(path) :
											   path_text;
	*columns = lappend(*columns, column);
	return column;
}

static const ColumnType *
column_type_named(Str name)
{
	for (int i = 0; i < (int) lengthof(column_types); i++)
	{
		if (str_is(name, column_types[i].name))
			return &column_types[i];
	}
	ereport(ERROR,
			errexception(EXC_VALIDATION, "Unknown column type: %s",
						 exception_excerpt(name)),
			errhint("The types are text, numeric, bigint, boolean, bytea, "
					"timestamptz, jsonb, text[], numeric[], boolean[] and "
					"bytea[]."));
}

static void
add_listed_column(List **columns, const Json *listed)
{
	const Json *name = json_get(listed, "name");
	const Json *unit = json_get(listed, "epoch_unit");
	ViewColumn *column =
		add_column(columns, json_get(listed, "path")->text,
				   column_type_named(json_get(listed, "type")->text));

	if (name != NULL)
	{
		check_name(name->text, "A column's name");
		column->name = str_to_cstring(name->text);
	}
	if (json_member_is(listed, "type", "timestamptz"))
	{
		column->epoch_unit = unit ? unit->text : STR("seconds");
		(void) moment_epoch_unit(column->epoch_unit);
	}
	else if (unit != NULL)
		validation_error("epoch_unit is only for columns of type timestamptz");

	column->escaped = json_get_bool(listed, "escaped", false);
	if (column->escaped && column->type->escaped_accessor == NULL)
		validation_error(
			"escaped is only for columns of type text, text[] or jsonb");
}

static List *
listed_columns(Json *listed)
{
	Json *request = json_new(JSON_OBJECT);
	List *columns = NIL;

	if (listed->kind != JSON_ARRAY)
		validation_error("columns must be a JSON array");
	json_put(request, "columns", listed);
	shape_validate(columns_shape, request);
	for (int i = 0; i < listed->count; i++)
		add_listed_column(&columns, listed->elements[i]);
	return columns;
}

/*
 * An attribute's NULL values fit any column.  An attribute with two other
 * types needs jsonb, which loses neither.
 */
static bool
add_discovered_column(TupleTableSlot *row, void *context)
{
	List **columns = context;
	ViewColumn *last = *columns != NIL ? llast(*columns) : NULL;
	Str path = bytes_from_datum(row->tts_values[DISCOVERED_PATH]);
	ValueType type = VALUE_M;

	(void) value_type_from_name(bytes_from_datum(
									row->tts_values[DISCOVERED_TYPE]),
								&type);
	if (last == NULL || !str_equal(last->path, path))
		add_column(columns, path, &column_types[type]);
	else if (last->type == &column_types[VALUE_NULL])
		last->type = &column_types[type];
	else if (type != VALUE_NULL)
		last->type = &column_types[VALUE_M];
	return true;
}

static bool
is_key(const ViewColumn *column, const KeyAttribute *key)
{
	return column->type == &column_types[key->type] &&
		   path_compare(path_parse(column->path),
						path_of_attribute(key->name)) == 0;
}

/*
 * key_planner.c turns conditions on these expressions back into conditions on
 * the key columns.
 */
static const char *
key_sql(const KeyAttribute *key, bool is_partition_key)
{
	if (is_partition_key)
		return key->type == VALUE_N ? "pk" :
									  "dynamo_internal.true_key(pk, item)";
	return key->type == VALUE_S ? "dynamo_internal.unescape(sk)" : "sk";
}

/* The view starts with the table's own key columns, listed or not. */
static List *
put_keys_first(const Table *table, List *others)
{
	List *columns = NIL;

	for (int i = 0; i < table->key.count; i++)
	{
		const KeyAttribute *key = &table->key.attributes[i];
		ViewColumn *column = palloc(sizeof(ViewColumn));
		ListCell *cell;

		*column = (ViewColumn){.default_name = key->name};
		foreach(cell, others)
		{
			if (is_key(lfirst(cell), key))
			{
				column = lfirst(cell);
				others = foreach_delete_current(others, cell);
				break;
			}
		}
		column->key_sql = key_sql(key, i == 0);
		columns = lappend(columns, column);
	}
	return list_concat(columns, others);
}

static bool
name_is_taken(const List *columns, const char *name)
{
	const ListCell *cell;

	foreach(cell, columns)
	{
		const ViewColumn *column = lfirst(cell);

		if (column->name != NULL && strcmp(column->name, name) == 0)
			return true;
	}
	return false;
}

/* A name that is too long, or taken, is cut to make room for a digest. */
static const char *
choose_name(const List *columns, Str wanted)
{
	int kept = pg_mbcliplen(wanted.data, wanted.len,
							NAME_MAX_BYTES - NAME_DIGEST_LENGTH - 1);
	const char *name = str_to_cstring(wanted);
	Str digest = wanted;

	while (strlen(name) > NAME_MAX_BYTES || name_is_taken(columns, name))
	{
		CHECK_FOR_INTERRUPTS();
		digest = digest_hex(digest);
		name = psprintf("%.*s~%.*s", kept, wanted.data, NAME_DIGEST_LENGTH,
						digest.data);
	}
	return name;
}

/* Names that fit go first, so that no shortened one can displace them. */
static void
choose_names(const List *columns, int max_bytes)
{
	const ListCell *cell;

	foreach(cell, columns)
	{
		ViewColumn *column = lfirst(cell);

		if (column->name == NULL && column->default_name.len <= max_bytes)
			column->name = choose_name(columns, column->default_name);
	}
}

static const char *
column_sql(FunctionCallInfo fcinfo, const ViewColumn *column)
{
	const char *arguments;

	if (column->key_sql != NULL && !column->escaped)
		return column->key_sql;
	arguments = sql_text(column->path);
	if (column->epoch_unit.data != NULL)
		arguments = psprintf("%s, %s", arguments,
							 sql_text(column->epoch_unit));
	return sql_call_on_item(fcinfo,
							column->escaped ? column->type->escaped_accessor :
											  column->type->accessor,
							arguments);
}

static char *
select_list(FunctionCallInfo fcinfo, const List *columns)
{
	StringInfoData sql;
	const ListCell *cell;

	choose_names(columns, NAME_MAX_BYTES);
	choose_names(columns, PG_INT32_MAX);

	initStringInfo(&sql);
	foreach(cell, columns)
	{
		const ViewColumn *column = lfirst(cell);

		appendStringInfo(&sql, "%s%s AS %s", sql.len > 0 ? ", " : "",
						 column_sql(fcinfo, column),
						 quote_identifier(column->name));
	}
	return sql.data;
}

static char *
jsonb_argument_sql(FunctionCallInfo fcinfo, int n)
{
	if (PG_ARGISNULL(n))
		return "NULL::pg_catalog.jsonb";
	return psprintf("%s::pg_catalog.jsonb",
					quote_literal_cstr(DatumGetCString(
						DirectFunctionCall1(jsonb_out, PG_GETARG_DATUM(n)))));
}

static const char *
filter_sql(FunctionCallInfo fcinfo)
{
	bool plain = !PG_ARGISNULL(PLAIN) && PG_GETARG_BOOL(PLAIN);
	const char *arguments;
	const char *call;

	if (PG_ARGISNULL(FILTER))
	{
		if (!PG_ARGISNULL(EXPRESSION_VALUES) ||
			!PG_ARGISNULL(EXPRESSION_NAMES))
			validation_error("expression_values and expression_names are "
							 "only for filter");
		return NULL;
	}
	arguments = psprintf("%s, %s, %s, %s",
						 sql_text(text_argument(fcinfo, FILTER)->text),
						 jsonb_argument_sql(fcinfo, EXPRESSION_VALUES),
						 jsonb_argument_sql(fcinfo, EXPRESSION_NAMES),
						 plain ? "true" : "false");
	call = sql_call_on_item(fcinfo, "dynamo_matches", arguments);

	/* A bad filter must fail now, and not at the view's first row. */
	statement_format("SELECT %s FROM (SELECT NULL::pg_catalog.jsonb) t (item)",
					 call);
	return call;
}

static const char *
where_sql(FunctionCallInfo fcinfo)
{
	const char *filter = filter_sql(fcinfo);

	if (PG_ARGISNULL(ENTITY_ATTRIBUTE) != PG_ARGISNULL(ENTITY))
		validation_error("entity_attribute and entity must be given together");
	if (PG_ARGISNULL(ENTITY))
		return filter;
	return psprintf("%s OPERATOR(pg_catalog.=) %s%s%s",
					sql_entity(fcinfo, ENTITY_ATTRIBUTE),
					sql_text(bytes_argument(fcinfo, ENTITY)),
					filter ? " AND " : "", filter ? filter : "");
}

static List *
discovered_columns(FunctionCallInfo fcinfo, const Table *table,
				   const char *where)
{
	Discovery discovery = {table, .where = where, .max_depth = 1,
						   .sample_percent = fcinfo->args[SAMPLE_PERCENT]};
	List *columns = NIL;

	discover(&discovery, add_discovered_column, &columns);
	if (columns == NIL)
		ereport(NOTICE,
				errmsg("no items were found, so the view has only the key "
					   "columns"));
	return columns;
}

static char *
name_argument(FunctionCallInfo fcinfo, int n, const char *what)
{
	Str name = bytes_from_datum(required_argument(fcinfo, n));

	check_name(name, what);
	return str_to_cstring(name);
}

Datum
dynamo_create_view(PG_FUNCTION_ARGS)
{
	const Table *table = table_argument(fcinfo);
	char *name = name_argument(fcinfo, VIEW_NAME, "view_name");
	char *schema_name = PG_ARGISNULL(VIEW_SCHEMA) ?
							NULL :
							name_argument(fcinfo, VIEW_SCHEMA, "view_schema");
	Oid schema = RangeVarGetCreationNamespace(
		makeRangeVar(schema_name, name, -1));
	const char *where = where_sql(fcinfo);
	List *columns;

	if (PG_ARGISNULL(COLUMNS))
		columns = discovered_columns(fcinfo, table, where);
	else if (PG_ARGISNULL(SAMPLE_PERCENT))
		columns = listed_columns(jsonb_argument(fcinfo, COLUMNS));
	else
		validation_error("sample_percent is only for discovering columns");

	statement_format("CREATE VIEW %s WITH (security_invoker = true) AS "
					 "SELECT %s FROM %s%s%s",
					 quote_qualified_identifier(get_namespace_name(schema),
												name),
					 select_list(fcinfo, put_keys_first(table, columns)),
					 table->relation, where ? " WHERE " : "",
					 where ? where : "");
	PG_RETURN_OID(get_relname_relid(name, schema));
}
