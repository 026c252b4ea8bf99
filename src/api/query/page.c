/*
 * One page of a Query or a Scan.
 *
 * A page ends at Limit items or 1 MB, both counted before the filter.  It ends
 * sooner if it takes too long, or too much memory.  Its cursor is the key of
 * the last item read, which need not exist any more when it comes back.  All
 * of a page is read with one snapshot.
 *
 * A page can end only at an item that its reader may see.  So it always makes
 * progress, and its cursor reveals no row that row-level security hides.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "api/item/reply.h"
#include "api/query/page.h"
#include "core/expr/partiql.h"
#include "core/item/stored.h"
#include "core/item/typed.h"
#include "core/messages/queries.h"
#include "core/request/context.h"
#include "core/request/fast_path.h"
#include "core/request/fields.h"
#include "core/store/bounds.h"
#include "core/store/segment.h"
#include "core/table/index_entry.h"
#include "core/table/keys.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "features/capacity/meter.h"
#include "features/index/read.h"
#include "core/messages/items.h"
#include "api/query/unprojected.h"

#define PAGE_MAX_BYTES (1024 * 1024)

/* A number such as 1e125 counts as 2 bytes, but is stored and sent as 126. */
#define PAGE_MAX_STORED_BYTES (8 * 1024 * 1024)

/* This is generous, as many clients ignore the cursor of a small result. */
#define PAGE_MAX_MILLISECONDS 1000

/* Without a filter or a policy, an item costs little more than the clock. */
#define ITEMS_PER_CLOCK_CHECK 16

const Field page_fields[] = {
	{"IndexName", FIELD_NAME},
	CONSUMED_CAPACITY_FIELD,
	CONDITIONAL_OPERATOR_FIELD,
	{"Select", FIELD_ENUM,
	 .choices = CHOICES("SPECIFIC_ATTRIBUTES", "COUNT", "ALL_ATTRIBUTES",
						"ALL_PROJECTED_ATTRIBUTES")},
	CONSISTENT_READ_FIELD,
	{"ExclusiveStartKey", FIELD_ITEM},
	{"FilterExpression", FIELD_STRING},
	EXPRESSION_VALUES_FIELD,
	INCLUDE(projection_fields),
	{0},
};

typedef struct PageReader
{
	const Page *page;
	PageSeries *series;
	int64 limit;
	bool whole_items; /* rather than a local index's entries */
	int64 scanned;
	int64 matched;
	int64 bytes;
	int64 fetched_bytes;
	int64 column_bytes;		   /* a SELECT list can give more than it reads */
	int64 stored_bytes;		   /* of the results, as jsonb */
	int64 deadline;			   /* by monotonic_now() */
	MemoryContext item_memory; /* reset after each item */
	Consumed consumed;
	Json *items;	   /* NULL when only counting */
	const Jsonb *last; /* set if the page ended before its range */
} PageReader;

static NORETURN void
refuse_projection(const Json *request, Str select)
{
	const char *member = json_get(request, "AttributesToGet") ?
							 "AttributesToGet" :
							 "ProjectionExpression";

	if (str_is(select, "COUNT"))
		validation_error(MSG_SELECT_COUNT_WITH_PROJECTION, member);
	validation_error(MSG_SELECT_WITH_PROJECTION, member, STR_ARG(select));
}

static void
check_select(const Page *page)
{
	const Json *select = json_get(page->request, "Select");
	bool projected = page->expressions.projection != NULL;

	if (select == NULL)
		return;
	if (str_is(select->text, "SPECIFIC_ATTRIBUTES"))
	{
		if (!projected)
			validation_error(MSG_SELECT_NEEDS_PROJECTION);
	}
	else if (projected)
		refuse_projection(page->request, select->text);
	if (str_is(select->text, "ALL_PROJECTED_ATTRIBUTES") &&
		!json_get(page->request, "IndexName"))
		validation_error(MSG_SELECT_NEEDS_INDEX);
}

static void
open_index(Page *page, Str name)
{
	const SecondaryIndex *index = index_find(page->table, name);
	bool lacks_some;

	if (index == NULL)
		validation_error(MSG_READ_INDEX_UNKNOWN, STR_ARG(name));
	page->index = index;
	page->key = &index->key;
	lacks_some = !index->projects_all &&
				 json_member_is(page->request, "Select", "ALL_ATTRIBUTES");

	if (index->kind == INDEX_LOCAL)
		page->fetches =
			lacks_some ||
			unprojected_among(index, projection_attributes(
										 page->expressions.projection)) !=
				NIL ||
			unprojected_among(index, condition_attributes(
										 page->expressions.filter)) != NIL;
	else if (page->consistent)
		validation_error(MSG_READ_INDEX_CONSISTENT);
	else if (index->backfilling)
		validation_error(MSG_READ_INDEX_BACKFILLING, index->name);
	else if (lacks_some)
		validation_error(MSG_READ_INDEX_NOT_ALL, index->name);
	else
		unprojected_check_projection(index, page->expressions.projection);
}

/* A cursor has the table's key attributes, and those of the index. */
static const Value *
cursor_of(const Page *page, const Jsonb *item)
{
	const KeySchema *schemas[] = {&page->table->key, page->key};
	Value *cursor = value_new(VALUE_M, schemas[0]->count + schemas[1]->count);

	cursor->count = 0;
	for (int s = 0; s < (int) lengthof(schemas); s++)
	{
		for (int i = 0; i < schemas[s]->count; i++)
		{
			Str name = schemas[s]->attributes[i].name;
			const Value *value = stored_decode(stored_attribute(item, name));

			if (value != NULL)
				cursor->attributes[cursor->count++] = (NamedValue){name,
																   value};
		}
	}
	map_sort(cursor);
	return cursor;
}

static const Position *
start_position(const Page *page)
{
	const Value *start = page->start_key;
	Position *position = palloc(sizeof(Position));
	Key key;

	if (cursor_of(page, stored_from_item(start))->count != start->count ||
		!key_schema_matches(&page->table->key, start) ||
		!key_schema_matches(page->key, start))
		validation_error(MSG_START_KEY_INVALID);
	key = key_from_item(page->table, start);
	*position = page->index ? index_position(page->table, page->index, start) :
							  (Position){key.pk, key.sk};
	return position;
}

static Page *
page_new(const Json *request)
{
	Page *page = palloc0(sizeof(Page));
	const Json *start_key = json_get(request, "ExclusiveStartKey");

	page->request = request;
	page->series = request_current()->series;
	page->consistent = json_get_bool(request, "ConsistentRead", false);
	page->start_key = start_key ? typed_parse_item(start_key) : NULL;
	return page;
}

Page *
page_compile(const Json *request, int expression_kinds)
{
	Page *page = page_new(request);

	page->expressions = expressions_compile(request, expression_kinds);
	check_select(page);
	return page;
}

void
page_open(Page *page)
{
	const Json *index_name = json_get(page->request, "IndexName");

	page->table = catalog_open(json_get(page->request, "TableName")->text,
							   AccessShareLock);
	page->key = &page->table->key;
	if (index_name != NULL)
		open_index(page, index_name->text);
	if (page->start_key != NULL)
		page->range.after = start_position(page);
}

Page *
page_open_compiled(const Json *request, Expressions expressions)
{
	Page *page = page_new(request);

	page->expressions = expressions;
	page_open(page);
	return page;
}

static void
check_start_within(const Page *page, const KeyRange *keys)
{
	KeyRange partition = *keys;

	partition.equal_count = page->key->partition_count;
	partition.range = RANGE_NONE;
	if (!key_range_contains(&partition, page->key, page->start_key))
		validation_error(MSG_START_KEY_OUTSIDE_PARTITION);
	if (!key_range_contains(keys, page->key, page->start_key))
		validation_error(MSG_START_KEY_OUTSIDE_RANGE);
}

static void
check_key_value(const Page *page, int position, const Value *value)
{
	if (page->index != NULL && value->text.len == 0)
		validation_error(MSG_INDEX_KEY_EMPTY,
						 value->type == VALUE_B ? "binary" : "string",
						 page->index->name,
						 STR_ARG(page->key->attributes[position].name));
	key_check_value(page->key, position, value);
}

void
page_check_keys(const Page *page, const KeyRange *keys)
{
	for (int i = 0; i < keys->equal_count; i++)
		check_key_value(page, i, keys->equal[i]);
	for (int i = 0; i < range_operand_count(keys->range); i++)
		check_key_value(page, keys->equal_count, keys->operands[i]);
}

void
page_check_filter(const Page *page)
{
	if (page->index != NULL && page->index->kind != INDEX_LOCAL)
		unprojected_check_filter(page->index, page->expressions.filter);
}

static void
narrow_to_keys(Page *page, const KeyRange *keys)
{
	if (page->start_key != NULL)
		check_start_within(page, keys);
	page->keys = keys;
	if (page->index != NULL)
		index_bounds(&page->range, page->index, keys);
	else
		bounds_for_table(&page->range, keys);
}

void
page_select_keys(Page *page, const KeyRange *keys)
{
	page_check_keys(page, keys);
	narrow_to_keys(page, keys);
}

void
page_select_segment(Page *page, int segment, int total_segments)
{
	RowSource source = page->index ? index_source(page->table, page->index) :
									 storage_table_source(page->table);
	const Position *after = page->range.after;

	Assert(segment >= 0 && segment < total_segments);
	if (after != NULL &&
		segment_of_key(source.partition_type, after->partition,
					   total_segments) != segment)
		validation_error(MSG_START_KEY_OUTSIDE_SEGMENT, total_segments,
						 segment);
	page->range.segment = segment;
	page->range.total_segments = total_segments;
}

/* Returns the source itself, or what the request selects of it. */
static const Jsonb *
result_of(PageReader *reader, const Jsonb *source)
{
	const Page *page = reader->page;
	const Projection *projection = page->expressions.projection;
	const Jsonb *row;

	if (page->columns == NIL)
		return projection ?
				   stored_from_item(projection_apply(projection, source)) :
				   source;
	row = partiql_columns_apply(page->columns, source);
	reader->column_bytes += stored_item_size(row);
	return row;
}

/*
 * Counts an item's bytes, and returns its result if one is wanted.  A local
 * index supplies the whole item, but only the entry is charged unless the page
 * needs other attributes.
 */
static const Jsonb *
measure_and_project(PageReader *reader, const Jsonb *item, bool wanted)
{
	const Page *page = reader->page;
	MemoryContext outer = MemoryContextSwitchTo(reader->item_memory);
	const Jsonb *entry = page->index && page->index->kind == INDEX_LOCAL ?
							 entry_project(page->index, item) :
							 item;
	const Jsonb *result = NULL;

	reader->bytes += stored_item_size(entry);
	if (wanted)
		result = result_of(reader, reader->whole_items ? item : entry);
	MemoryContextSwitchTo(outer);

	if (result != NULL && result != item)
		result = DatumGetJsonbPCopy(PointerGetDatum(result));
	MemoryContextReset(reader->item_memory);
	return result;
}

/* Leaves half of the remaining time for the last item and the reply. */
static int64
deadline_from_now(void)
{
	int64 allowed = PAGE_MAX_MILLISECONDS;

	if (get_timeout_active(STATEMENT_TIMEOUT))
	{
		TimestampTz timeout = get_timeout_finish_time(STATEMENT_TIMEOUT);
		int64 left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(),
													 timeout);

		allowed = Min(allowed, left / 2);
	}
	return monotonic_now() + allowed;
}

/* A page of a series has no deadline, since the next would follow at once. */
static bool
is_out_of_time(const PageReader *reader)
{
	const Page *page = reader->page;
	bool may_be_slow = page->expressions.filter != NULL ||
					   page->table->has_policies;

	return page->series == NULL &&
		   (may_be_slow || reader->scanned % ITEMS_PER_CLOCK_CHECK == 0) &&
		   monotonic_now() >= reader->deadline;
}

static bool
is_full(const PageReader *reader)
{
	return reader->scanned >= reader->limit ||
		   reader->bytes + reader->fetched_bytes >= PAGE_MAX_BYTES ||
		   reader->column_bytes >= PAGE_MAX_BYTES ||
		   reader->stored_bytes >= PAGE_MAX_STORED_BYTES;
}

static bool
passes_filter(const PageReader *reader, const Jsonb *item)
{
	const Page *page = reader->page;

	if (page->filters_entries)
	{
		MemoryContext outer = MemoryContextSwitchTo(reader->item_memory);

		item = entry_project(page->index, item);
		MemoryContextSwitchTo(outer);
	}
	return condition_holds(page->expressions.filter, item);
}

/* Adds one item to the page, and frees whatever the reply does not need. */
static bool
visit_item(const Jsonb *item, void *context)
{
	PageReader *reader = context;
	const Page *page = reader->page;
	const Jsonb *result;
	bool matches;

	/* Waits for locks or a flush come before this, and shorten no page. */
	if (reader->scanned++ == 0)
		reader->deadline = deadline_from_now();
	if (page->fetches)
	{
		int64 size = stored_item_size(item);

		reader->fetched_bytes += size;
		consumed_add_read(&reader->consumed, size, page->consistent);
	}
	matches = passes_filter(reader, item);
	reader->matched += matches;
	result = measure_and_project(reader, item, matches && reader->items);
	if (result != NULL)
	{
		reader->stored_bytes += VARSIZE(result);
		json_append(reader->items, json_new_stored(result));
	}

	if (is_full(reader) || is_out_of_time(reader))
		reader->last = item;
	else if (result != item)
		pfree((Jsonb *) item);
	return reader->last == NULL;
}

static void
charge_bytes(PageReader *reader, int64 bytes)
{
	const Page *page = reader->page;

	if (page->index != NULL)
		consumed_add_index_read(&reader->consumed, page->index, bytes,
								page->consistent);
	else
		consumed_add_read(&reader->consumed, bytes, page->consistent);
}

static void
read_items(PageReader *reader, RowRange range, PageSource metered,
		   bool free_if_empty)
{
	const Page *page = reader->page;
	int64 before = reader->bytes;
	double units_before = consumed_total(&reader->consumed);
	bool began = page_series_begin_reading(reader->series);

	range.snapshot = reader->series->snapshot;
	range.expected = reader->limit - reader->scanned;
	if (page->index != NULL)
		index_read_range(page->table, page->index, &range, visit_item, reader);
	else
	{
		RowSource source = storage_table_source(page->table);

		storage_read_range(page->table, &source, &range, visit_item, reader);
	}
	if (reader->bytes > before || !free_if_empty)
		charge_bytes(reader, reader->bytes - before);
	page_series_end_reading(reader->series, began);
	meter_page(metered, consumed_total(&reader->consumed) - units_before);
}

/* Describes what the page reads, for metering.  keys is NULL for a Scan. */
static PageSource
metered_source(const Page *page, const KeyRange *keys)
{
	return (PageSource){page->table, page->index, keys ? keys->equal : NULL};
}

/*
 * Starts or continues the page's series.  A lone page gets a series of its
 * own, whose snapshot covers only this server.
 */
static PageSeries *
start_series(const Page *page, bool scan)
{
	PageSeries *series = page->series ? page->series :
										palloc0(sizeof(PageSeries));

	page_series_start(series, page->table,
					  scan && page->series != NULL &&
						  (page->index == NULL ||
						   page->index->kind == INDEX_LOCAL));
	return series;
}

/* The list has the KeyRange of each Query, and is NIL for a Scan. */
static PageReader
start_reading(const Page *page, const List *ranges, bool scan)
{
	const Json *request = page->request;
	bool has_snapshot = page->series != NULL &&
						page->series->snapshot != InvalidSnapshot;

	if (page->index != NULL && !has_snapshot && (scan || ranges != NIL))
		index_await_writes(page->table, page->index, ranges);
	return (PageReader){
		.page = page,
		.series = start_series(page, scan),
		.limit = json_get_integer(request, "Limit", PG_INT64_MAX),
		.whole_items = page->expressions.projection != NULL ||
					   json_member_is(request, "Select", "ALL_ATTRIBUTES"),
		.item_memory = AllocSetContextCreate(CurrentMemoryContext,
											 "dynamo page item",
											 ALLOCSET_DEFAULT_SIZES),
		.consumed = {page->table},
		.items = json_member_is(request, "Select", "COUNT") ?
					 NULL :
					 json_new(JSON_ARRAY),
	};
}

static Json *
finish_reading(const PageReader *reader)
{
	Json *reply = json_new(JSON_OBJECT);

	MemoryContextDelete(reader->item_memory);
	if (reader->page->series == NULL)
		page_series_end(reader->series);
	json_set(reply, "Items", reader->items);
	json_put(reply, "Count", json_new_integer(reader->matched));
	json_put(reply, "ScannedCount", json_new_integer(reader->scanned));
	if (reader->last != NULL)
		json_put(reply, "LastEvaluatedKey",
				 reply_item(cursor_of(reader->page, reader->last)));
	reply_add_consumed(reply, reader->page->request, &reader->consumed);
	return reply;
}

Json *
page_read(const Page *page)
{
	List *ranges = page->keys ?
					   list_make1(unconstify(KeyRange *, page->keys)) :
					   NIL;
	PageReader reader = start_reading(page, ranges, page->keys == NULL);
	PageSource metered = metered_source(page, page->keys);

	if (page->keys == NULL)
		fast_path_leave(WORKLOAD_LONG);
	throttle_raise_if_any(meter_admit_page(metered));
	read_items(&reader, page->range, metered, false);
	return finish_reading(&reader);
}

/* Returns the position of the range in which the previous page ended. */
static int
first_range(const Page *page, const List *ranges)
{
	if (page->start_key == NULL)
		return 0;
	for (int i = 0; i < list_length(ranges); i++)
	{
		if (key_range_contains(list_nth(ranges, i), page->key,
							   page->start_key))
			return i;
	}
	validation_error(MSG_START_KEY_OUTSIDE_PARTITION);
}

Json *
page_read_ranges(const Page *page, const List *ranges)
{
	PageReader reader = start_reading(page, ranges, false);
	int first = first_range(page, ranges);

	if (first == list_length(ranges))
		storage_require_select(page->table);
	for (int i = first; i < list_length(ranges); i++)
		throttle_raise_if_any(
			meter_admit_page(metered_source(page, list_nth(ranges, i))));
	for (int i = first; i < list_length(ranges) && reader.last == NULL; i++)
	{
		Page part = *page;

		if (i > first)
		{
			part.start_key = NULL;
			part.range.after = NULL;
		}
		narrow_to_keys(&part, list_nth(ranges, i));

		/* The previous page paid for a range that it had in fact finished. */
		read_items(&reader, part.range, metered_source(page, part.keys),
				   part.start_key != NULL && i < list_length(ranges) - 1);
	}
	return finish_reading(&reader);
}
