/* One page of a Query or a Scan. */
#ifndef DYNAMO_API_QUERY_PAGE_H
#define DYNAMO_API_QUERY_PAGE_H

#include "api/query/page_series.h"
#include "core/expr/expressions.h"
#include "core/request/shape.h"
#include "core/store/range.h"
#include "core/table/index_definition.h"

typedef struct Page
{
	const Json *request;
	Expressions expressions;
	Table *table;
	const SecondaryIndex *index; /* or NULL */
	const KeySchema *key;		 /* of what is being read */
	const Value *start_key;
	bool consistent;
	bool fetches; /* needs attributes that its local index lacks */

	/* The caller narrows this between page_open() and page_read(). */
	RowRange range;
	const KeyRange *keys; /* as selected; NULL for a Scan */

	/* A SELECT list, to apply in place of the projection that covers it. */
	const List *columns;

	/* The filter sees only the attributes that the local index projects. */
	bool filters_entries;

	PageSeries *series; /* NULL if the page stands alone */
} Page;

/* The members that Query and Scan share, except TableName and Limit. */
extern const Field page_fields[];

/*
 * Starts a page, with every check that needs no table.  expression_kinds is
 * passed to expressions_compile().
 */
extern Page *page_compile(const Json *request, int expression_kinds);

/* Opens the table and the index of a compiled page. */
extern void page_open(Page *page);

/* Starts and opens a page with these expressions instead of the request's. */
extern Page *page_open_compiled(const Json *request, Expressions expressions);

/* Refuses a value that is empty, or too long for a key. */
extern void page_check_keys(const Page *page, const KeyRange *keys);

/* Refuses a filter on an attribute that the page's global index lacks. */
extern void page_check_filter(const Page *page);

/* Narrows the page to the items that a key condition selects. */
extern void page_select_keys(Page *page, const KeyRange *keys);

extern void page_select_segment(Page *page, int segment, int total_segments);

/* Reads the page, and returns the reply. */
extern Json *page_read(const Page *page);

/* Like page_read(), but reads disjoint, already checked KeyRanges in order. */
extern Json *page_read_ranges(const Page *page, const List *ranges);

#endif
