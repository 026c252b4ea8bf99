/*
 * Finds the attributes that a table's items have.
 *
 * An item's shape is the array of its paths and their types.  SQL counts the
 * shapes, which are usually few, and then adds them up by path.  So the work
 * runs in parallel, within work_mem, and under the caller's privileges and
 * policies.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/expr/path_syntax.h"
#include "core/item/binary.h"
#include "core/item/part.h"
#include "core/request/arguments.h"
#include "core/util/exception.h"
#include "sql/view/discovery.h"

PG_FUNCTION_INFO_V1(dynamo_shape);
PG_FUNCTION_INFO_V1(dynamo_attributes);

/* An entry of a shape is a type, padded to four bytes, and then a path. */
#define BLANK_TYPE "    "

#define COUNT_SHAPES \
	"SELECT %s COLLATE pg_catalog.\"C\" AS entity, " \
	"dynamo_internal.shape(item, %d) COLLATE pg_catalog.\"C\" AS shape, " \
	"pg_catalog.count(*) AS items FROM %s %s WHERE %s GROUP BY 1, 2"

#define SUM_BY_PATH \
	"SELECT entity, pg_catalog.substr(entry, 5), " \
	"pg_catalog.rtrim(pg_catalog.substr(entry, 1, 4)), " \
	"pg_catalog.sum(items)::bigint, " \
	"pg_catalog.sum(items)::float OPERATOR(pg_catalog./) total::float " \
	"FROM (SELECT *, pg_catalog.sum(items) OVER (PARTITION BY entity) " \
	"AS total FROM (%s) counted) shapes, pg_catalog.unnest(shape) entry " \
	"GROUP BY entity, total, entry ORDER BY 1, 2, 3"

/* The buffer "entry" starts out holding the path of the members' parent. */
static void
add_members(ArrayBuildState *shape, StringInfo entry,
			const JsonbContainer *members, int levels)
{
	ContainerCursor names = container_start(members);
	ContainerCursor values = container_values(members);
	int parent_length = entry->len;

	check_stack_depth();
	for (uint32 i = 0; i < JsonContainerSize(members); i++)
	{
		Part part;
		Str type;

		CHECK_FOR_INTERRUPTS();
		part_from_entry(container_next(&values), &part);
		type = value_type_name(part.type);
		memset(entry->data, ' ', strlen(BLANK_TYPE));
		memcpy(entry->data, type.data, type.len);
		entry->len = parent_length;
		path_append_name(entry, container_next(&names).bytes);
		accumArrayResult(shape, bytes_to_datum((Str){entry->data, entry->len}),
						 false, TEXTOID, CurrentMemoryContext);

		if (part.type == VALUE_M && levels > 1)
		{
			appendStringInfoChar(entry, '.');
			add_members(shape, entry, entry_container(part.content),
						levels - 1);
		}
	}
}

Datum
dynamo_shape(PG_FUNCTION_ARGS)
{
	ArrayBuildState *shape = initArrayResult(TEXTOID, CurrentMemoryContext,
											 false);
	StringInfoData entry;

	initStringInfo(&entry);
	appendStringInfoString(&entry, BLANK_TYPE);
	add_members(shape, &entry, part_item_members(PG_GETARG_DATUM(0)),
				PG_GETARG_INT32(1));
	return makeArrayResult(shape, CurrentMemoryContext);
}

void
discover(const Discovery *discovery, RowVisitor visit, void *context)
{
	Arguments arguments = {0};
	const char *sample = "";
	const char *shapes;

	if (!discovery->sample_percent.isnull)
	{
		double percent = DatumGetFloat8(discovery->sample_percent.value);

		if (!(percent > 0 && percent <= 100))
			validation_error("sample_percent must be above 0 and at most 100");
		argument_add(&arguments, FLOAT8OID, Float8GetDatum(percent));
		sample = "TABLESAMPLE pg_catalog.system ($1)";
	}
	shapes = psprintf(COUNT_SHAPES,
					  discovery->entity ? discovery->entity :
										  "NULL::pg_catalog.text",
					  discovery->max_depth, discovery->table->relation, sample,
					  discovery->where ? discovery->where : "true");
	statement_run(psprintf(SUM_BY_PATH, shapes), &arguments, visit, context);
}

const Table *
table_argument(FunctionCallInfo fcinfo)
{
	return catalog_open(required_name(fcinfo, 0), AccessShareLock);
}

char *
sql_call_on_item(FunctionCallInfo fcinfo, const char *function,
				 const char *arguments)
{
	Oid schema = get_func_namespace(fcinfo->flinfo->fn_oid);

	return psprintf("%s(item, %s)",
					quote_qualified_identifier(get_namespace_name(schema),
											   function),
					arguments);
}

char *
sql_text(Str text)
{
	return psprintf("%s::pg_catalog.text",
					quote_literal_cstr(str_to_cstring(text)));
}

char *
sql_entity(FunctionCallInfo fcinfo, int n)
{
	const Json *path = text_argument(fcinfo, n);

	if (path == NULL)
		return NULL;
	(void) path_parse(path->text);
	return sql_call_on_item(fcinfo, "dynamo_text", sql_text(path->text));
}

static bool
return_row(TupleTableSlot *row, void *context)
{
	result_add_row(context, row->tts_values, row->tts_isnull);
	return true;
}

Datum
dynamo_attributes(PG_FUNCTION_ARGS)
{
	Discovery discovery = {
		.table = table_argument(fcinfo),
		.entity = sql_entity(fcinfo, 1),
		.max_depth = PG_ARGISNULL(2) ? ITEM_MAX_DEPTH : PG_GETARG_INT32(2),
		.sample_percent = fcinfo->args[3],
	};

	if (discovery.max_depth < 1)
		validation_error("max_depth must be at least 1");
	InitMaterializedSRF(fcinfo, 0);
	discover(&discovery, return_row, fcinfo);
	return (Datum) 0;
}
