/*
 * The counts of requests, as lines of Prometheus's text format.
 *
 * Each table and operation has 27 lines or more, so a full pool has over
 * 100,000.  Formatting those in SQL would take seconds.
 *
 * Only a role's name needs escaping: DynamoDB's names have no quotes,
 * backslashes or line breaks.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "fmgr.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"

#include "features/capacity/meter.h"
#include "features/capacity/tally.h"

PG_FUNCTION_INFO_V1(dynamo_request_metrics);

/* The samples of one operation on one table, or by one role. */
typedef struct Series
{
	const char *labels;
	const Tally *tally;
} Series;

typedef struct MetricFamily
{
	const char *name;
	const char *type;
	const char *help;
	void (*write)(StringInfo text, const char *name, const Series *series);
} MetricFamily;

typedef struct TableName
{
	Oid relid;
	Datum name;
} TableName;

/* Writes a line up to its value.  more is any further labels. */
static void
begin_line(StringInfo text, const char *name, const Series *series,
		   const char *more)
{
	appendStringInfoString(text, name);
	appendStringInfoChar(text, '{');
	appendStringInfoString(text, series->labels);
	appendStringInfoString(text, more);
	appendStringInfoString(text, "} ");
}

static void
end_with_count(StringInfo text, int64 count)
{
	char digits[MAXINT8LEN + 1];

	appendBinaryStringInfo(text, digits, pg_lltoa(count, digits));
	appendStringInfoChar(text, '\n');
}

static void
end_with_amount(StringInfo text, double amount)
{
	char digits[DOUBLE_SHORTEST_DECIMAL_LEN];

	appendBinaryStringInfo(text, digits,
						   double_to_shortest_decimal_bufn(amount, digits));
	appendStringInfoChar(text, '\n');
}

static const char *
access_label(Flow flow)
{
	return flow == FLOW_READ ? ",access=\"read\"" : ",access=\"write\"";
}

/* Returns the label with a bucket's bound, in seconds. */
static const char *
bound_label(int bucket)
{
	static char labels[LATENCY_BUCKETS][32];
	char *label = labels[bucket];

	if (bucket == LATENCY_BUCKETS - 1)
		return ",le=\"+Inf\"";
	if (label[0] == '\0')
		snprintf(label, sizeof(labels[0]), ",le=\"%.6f\"",
				 (double) latency_bound(bucket) / 1e6);
	return label;
}

static void
write_requests(StringInfo text, const char *name, const Series *series)
{
	begin_line(text, name, series, "");
	end_with_count(text, series->tally->requests);
}

static void
write_errors(StringInfo text, const char *name, const Series *series)
{
	for (int i = 0; i < EXCEPTION_COUNT; i++)
	{
		if (series->tally->errors[i] == 0)
			continue;
		begin_line(text, name, series,
				   psprintf(",exception=\"%s\"", exception_form(i)->name));
		end_with_count(text, series->tally->errors[i]);
	}
}

static void
write_seconds(StringInfo text, const char *name, const Series *series)
{
	const Tally *tally = series->tally;
	const char *bucket_name = psprintf("%s_bucket", name);
	int64 within = 0;

	for (int i = 0; i < LATENCY_BUCKETS; i++)
	{
		within += tally->latencies[i];
		begin_line(text, bucket_name, series, bound_label(i));
		end_with_count(text, within);
	}
	begin_line(text, psprintf("%s_sum", name), series, "");
	end_with_amount(text, (double) tally->total_time / 1e6);
	begin_line(text, psprintf("%s_count", name), series, "");
	end_with_count(text, tally->requests);
}

static void
write_total_seconds(StringInfo text, const char *name, const Series *series)
{
	begin_line(text, name, series, "");
	end_with_amount(text, (double) series->tally->total_time / 1e6);
}

static void
write_units(StringInfo text, const char *name, const Series *series)
{
	for (Flow flow = 0; flow < FLOW_COUNT; flow++)
	{
		begin_line(text, name, series, access_label(flow));
		end_with_amount(text, series->tally->spending.units[flow]);
	}
}

static void
write_throttled(StringInfo text, const char *name, const Series *series)
{
	for (Flow flow = 0; flow < FLOW_COUNT; flow++)
	{
		begin_line(text, name, series, access_label(flow));
		end_with_count(text, series->tally->spending.throttled[flow]);
	}
}

static const MetricFamily table_families[] = {
	{"dynamo_requests_total", "counter", "Requests.", write_requests},
	{"dynamo_errors_total", "counter", "Requests that failed.", write_errors},
	{"dynamo_request_seconds", "histogram", "Time that requests took.",
	 write_seconds},
	{"dynamo_consumed_units_total", "counter",
	 "Capacity units of an operation, on a table and its indexes.",
	 write_units},
	{"dynamo_throttled_total", "counter",
	 "Reads and writes of an operation that were throttled.", write_throttled},
	{0},
};

static const MetricFamily role_families[] = {
	{"dynamo_role_requests_total", "counter", "Requests of a role.",
	 write_requests},
	{"dynamo_role_errors_total", "counter", "Requests of a role that failed.",
	 write_errors},
	{"dynamo_role_request_seconds_total", "counter",
	 "Time that a role's requests took.", write_total_seconds},
	{"dynamo_role_consumed_units_total", "counter",
	 "Capacity units of a role.", write_units},
	{"dynamo_role_throttled_total", "counter",
	 "Reads and writes of a role that were throttled.", write_throttled},
	{0},
};

/* Returns a hash table of TableName. */
static HTAB *
index_names(ArrayType *relids, ArrayType *names)
{
	HASHCTL control = {.keysize = sizeof(Oid),
					   .entrysize = sizeof(TableName),
					   .hcxt = CurrentMemoryContext};
	HTAB *index = hash_create("dynamo table names", 256, &control,
							  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	ArrayIterator next_relid = array_create_iterator(relids, 0, NULL);
	ArrayIterator next_name = array_create_iterator(names, 0, NULL);
	Datum relid, name;
	bool no_relid, no_name;

	while (array_iterate(next_relid, &relid, &no_relid) &&
		   array_iterate(next_name, &name, &no_name))
	{
		Oid key = DatumGetObjectId(relid);

		if (!no_relid && !no_name)
			((TableName *) hash_search(index, &key, HASH_ENTER, NULL))->name =
				name;
	}
	return index;
}

static int
compare_labels(const ListCell *a, const ListCell *b)
{
	return strcmp(((const Series *) lfirst(a))->labels,
				  ((const Series *) lfirst(b))->labels);
}

/* Returns a Series for each slot whose table has a name, or that has none. */
static List *
list_table_series(HTAB *names)
{
	List *all = NIL;
	ListCell *cell;

	foreach(cell, pool_copy(&tally_pool))
	{
		const SlotCopy *copy = lfirst(cell);
		const TableName *table = hash_search(names, &copy->key.table,
											 HASH_FIND, NULL);
		Series *series;

		if ((table == NULL && OidIsValid(copy->key.table)) ||
			!meter_may_see_counts(copy->key.table))
			continue;
		series = palloc(sizeof(Series));
		series->tally = copy->slot;
		series->labels = psprintf("table=\"%s\",operation=\"%s\"",
								  table ? TextDatumGetCString(table->name) :
										  "",
								  series->tally->operation);
		all = lappend(all, series);
	}
	list_sort(all, compare_labels);
	return all;
}

/*
 * Returns the text as a label's value.  A role that was created from another
 * database may have a name that is not UTF-8, for which Prometheus would
 * refuse the whole page, so such bytes are spelt out.
 */
static char *
escape_label(const char *value)
{
	int length = (int) strlen(value);
	int valid = pg_encoding_verifymbstr(PG_UTF8, value, length);
	StringInfoData escaped;

	initStringInfo(&escaped);
	for (int i = 0; i < length; i++)
	{
		if (i >= valid && IS_HIGHBIT_SET(value[i]))
			appendStringInfo(&escaped, "\\\\x%02x", (unsigned char) value[i]);
		else if (value[i] == '\n')
			appendStringInfoString(&escaped, "\\n");
		else if (value[i] == '"' || value[i] == '\\')
			appendStringInfo(&escaped, "\\%c", value[i]);
		else
			appendStringInfoChar(&escaped, value[i]);
	}
	return escaped.data;
}

static List *
list_role_series(void)
{
	List *all = NIL;
	ListCell *cell;

	foreach(cell, pool_copy(&role_tally_pool))
	{
		const SlotCopy *copy = lfirst(cell);
		const char *role = tally_visible_role(copy);
		Series *series;

		if (role == NULL)
			continue;
		series = palloc(sizeof(Series));
		series->tally = copy->slot;
		series->labels = psprintf("role=\"%s\",operation=\"%s\"",
								  escape_label(role),
								  series->tally->operation);
		all = lappend(all, series);
	}
	list_sort(all, compare_labels);
	return all;
}

static void
write_families(StringInfo text, const MetricFamily *families, const List *all)
{
	for (const MetricFamily *family = families; family->name; family++)
	{
		const ListCell *cell;

		appendStringInfo(text, "# HELP %s %s\n# TYPE %s %s\n", family->name,
						 family->help, family->name, family->type);
		foreach(cell, all)
		{
			CHECK_FOR_INTERRUPTS();
			family->write(text, family->name, lfirst(cell));
		}
	}
}

/* Takes tables' OIDs and their names.  Gives what the current user may see. */
Datum
dynamo_request_metrics(PG_FUNCTION_ARGS)
{
	HTAB *names = index_names(PG_GETARG_ARRAYTYPE_P(0),
							  PG_GETARG_ARRAYTYPE_P(1));
	StringInfoData text;

	/* The result is built in place, after room for its length. */
	initStringInfo(&text);
	appendStringInfoSpaces(&text, VARHDRSZ);
	write_families(&text, table_families, list_table_series(names));
	write_families(&text, role_families, list_role_series());
	SET_VARSIZE(text.data, text.len);
	PG_RETURN_TEXT_P(text.data);
}
