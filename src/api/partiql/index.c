/* Which indexes a SELECT can read, and which of their attributes. */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "api/partiql/index.h"
#include "core/expr/partiql.h"
#include "core/messages/partiql.h"
#include "core/util/exception.h"

const SecondaryIndex *
partiql_index_require(const Table *table, Str name)
{
	const SecondaryIndex *index = index_find(table, name);

	if (index == NULL)
		validation_error(MSG_SELECT_NO_SUCH_INDEX);
	if (partiql_key_is_too_wide(&index->key))
		validation_error(MSG_SELECT_MULTI_ATTRIBUTE);
	return index;
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return str_compare(*(Str *) lfirst(a), *(Str *) lfirst(b));
}

/* Lists the attributes that the index lacks, or returns NULL if it has all. */
static char *
list_unprojected(const SecondaryIndex *index, List *attributes)
{
	const Str *previous = NULL;
	StringInfoData text;
	const ListCell *cell;

	initStringInfo(&text);
	list_sort(attributes, compare_names);
	foreach(cell, attributes)
	{
		const Str *name = lfirst(cell);

		if (index_projects(index, *name) ||
			(previous != NULL && str_equal(*previous, *name)))
			continue;
		appendStringInfo(&text, "%s%.*s", previous ? ", " : "",
						 STR_ARG(*name));
		previous = name;
	}
	return previous ? exception_excerpt((Str){text.data, text.len}) : NULL;
}

void
partiql_index_check_read(const SecondaryIndex *index,
						 const Projection *projection, bool consistent)
{
	const char *lacking;

	if (index->kind == INDEX_LOCAL)
		return;
	if (consistent)
		validation_error(MSG_SELECT_CONSISTENT_GLOBAL);
	if ((lacking = list_unprojected(index, projection_attributes(
											   projection))) != NULL)
		validation_error(MSG_COLUMNS_NOT_PROJECTED, index->name, lacking);
}

void
partiql_index_check_where(const SecondaryIndex *index, const Condition *where)
{
	const char *lacking = list_unprojected(index, condition_attributes(where));

	if (lacking != NULL)
		validation_error(MSG_WHERE_NOT_PROJECTED, index->name, lacking);
}

bool
partiql_index_covers(const SecondaryIndex *index, const Condition *where)
{
	return list_unprojected(index, condition_attributes(where)) == NULL;
}
