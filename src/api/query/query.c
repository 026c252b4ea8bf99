/* Query and Scan. */
#include "postgres.h"

#include "api/authorize.h"
#include "api/feature.h"
#include "api/query/page.h"
#include "core/messages/queries.h"
#include "core/request/fields.h"
#include "core/request/operation.h"
#include "core/util/exception.h"

#define MAX_SEGMENTS 1000000

static const Field query_shape[] = {
	TABLE_NAME_FIELD,
	INCLUDE(page_fields),
	{"Limit", FIELD_INTEGER, .min = 1},
	{"ScanIndexForward", FIELD_BOOL},
	{"KeyConditionExpression", FIELD_STRING},
	{"KeyConditions", FIELD_MAP, .element = &legacy_comparison},
	{"QueryFilter", FIELD_MAP, .element = &legacy_comparison},
	{0},
};

static const Field scan_shape[] = {
	TABLE_NAME_FIELD,
	INCLUDE(page_fields),
	{"Limit", FIELD_INTEGER, .min = 1},
	{"Segment", FIELD_INTEGER, .min = 0, .max = MAX_SEGMENTS - 1},
	{"TotalSegments", FIELD_INTEGER, .min = 1, .max = MAX_SEGMENTS},
	{"ScanFilter", FIELD_MAP, .element = &legacy_comparison},
	{0},
};

static void
refuse_filter_on_key(const Page *page)
{
	const List *names = condition_attributes(page->expressions.filter);
	const ListCell *cell;

	foreach(cell, names)
	{
		const Str *name = lfirst(cell);

		if (!key_schema_has(page->key, *name))
			continue;
		if (json_get(page->request, "QueryFilter") != NULL)
			validation_error(MSG_QUERY_FILTER_ON_KEY, STR_ARG(*name));
		validation_error(MSG_FILTER_EXPRESSION_ON_KEY, STR_ARG(*name));
	}
}

static Json *
query(const Json *request)
{
	const Json *legacy = json_get(request, "KeyConditions");
	const KeyTests *tests;
	Page *page;
	KeyRange keys;

	if (json_get(request, "KeyConditionExpression") == NULL &&
		(legacy == NULL || legacy->count == 0))
		validation_error(MSG_KEY_CONDITION_MISSING);

	page = page_compile(request,
						EXPR_KEY_CONDITION | EXPR_FILTER | EXPR_PROJECTION);
	tests = key_tests_read(page->expressions.key_condition);
	page_open(page);
	keys = key_range_resolve(tests, page->key);
	refuse_filter_on_key(page);
	page_check_filter(page);

	authorize_page("Query", page, list_make1(&keys), false);
	page_select_keys(page, &keys);
	page->range.backward = !json_get_bool(request, "ScanIndexForward", true);
	return page_read(page);
}

static Json *
scan(const Json *request)
{
	int segment = (int) json_get_integer(request, "Segment", -1);
	int total = (int) json_get_integer(request, "TotalSegments", 0);
	Page *page;

	if (segment >= 0 && total == 0)
		validation_error(MSG_SEGMENT_WITHOUT_TOTAL);
	if (segment < 0 && total > 0)
		validation_error(MSG_TOTAL_WITHOUT_SEGMENT);
	if (segment >= total)
		validation_error(MSG_SEGMENT_PAST_TOTAL);

	page = page_compile(request, EXPR_FILTER | EXPR_PROJECTION);
	page_open(page);
	authorize_page("Scan", page, NIL, true);
	if (total > 0)
		page_select_segment(page, segment, total);
	return page_read(page);
}

const Operation op_query = {"Query",
							query_shape,
							query,
							CONSISTENCY_EVENTUAL,
							.effort = EFFORT_KEYED,
							.validation = {NEWER_LAYER,
										   .reports_one_member = true}};
const Operation op_scan = {"Scan", scan_shape, scan, CONSISTENCY_EVENTUAL,
						   .validation = {.newer_members = true}};
