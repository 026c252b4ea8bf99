/* Query and Scan. */
#include "postgres.h"

#include "api/authorize.h"
#include "api/feature.h"
#include "api/query/page.h"
#include "core/request/fields.h"
#include "core/request/operation.h"
#include "core/util/exception.h"

#define MAX_SEGMENTS 1000000

static const Field query_shape[] = {
	TABLE_NAME_FIELD,
	INCLUDE(page_fields),
	{"Limit", FIELD_INTEGER, .min = 1, .terse = true},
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

		if (key_schema_has(page->key, *name))
			validation_error("%s can only contain non-primary key attributes: "
							 "Primary key attribute: %.*s",
							 json_get(page->request, "QueryFilter") ?
								 "QueryFilter" :
								 "Filter Expression",
							 STR_ARG(*name));
	}
}

static Json *
query(const Json *request)
{
	const Json *legacy = json_get(request, "KeyConditions");
	Page *page;
	KeyRange keys;

	if (json_get(request, "KeyConditionExpression") == NULL &&
		(legacy == NULL || legacy->count == 0))
		validation_error("Either the KeyConditions or KeyConditionExpression "
						 "parameter must be specified in the request.");

	page = page_open(request,
					 EXPR_KEY_CONDITION | EXPR_FILTER | EXPR_PROJECTION);
	keys = key_range_resolve(page->expressions.key_condition, page->key);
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
		validation_error("The TotalSegments parameter is required but was not "
						 "present in the request when Segment parameter is "
						 "present");
	if (segment < 0 && total > 0)
		validation_error("The Segment parameter is required but was not "
						 "present in the request when parameter TotalSegments "
						 "is present");
	if (segment >= total)
		validation_error("The Segment parameter is zero-based and must be "
						 "less than parameter TotalSegments: Segment: %d is "
						 "not less than TotalSegments: %d",
						 segment, total);

	page = page_open(request, EXPR_FILTER | EXPR_PROJECTION);
	authorize_page("Scan", page, NIL, true);
	if (total > 0)
		page_select_segment(page, segment, total);
	return page_read(page);
}

const Operation op_query = {"Query", query_shape, query, CONSISTENCY_EVENTUAL,
							.effort = EFFORT_KEYED};
const Operation op_scan = {"Scan", scan_shape, scan, CONSISTENCY_EVENTUAL};
