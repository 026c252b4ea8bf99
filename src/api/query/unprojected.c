/* Attributes that a read names, and that its index does not project. */
#include "postgres.h"

#include "api/query/unprojected.h"
#include "core/messages/queries.h"
#include "core/util/exception.h"

List *
unprojected_among(const SecondaryIndex *index, const List *attributes)
{
	List *lacking = NIL;
	const ListCell *cell;

	foreach(cell, attributes)
	{
		if (!index_projects(index, *(Str *) lfirst(cell)))
			lacking = lappend(lacking, lfirst(cell));
	}
	return lacking;
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return str_compare(*(Str *) lfirst(a), *(Str *) lfirst(b));
}

/* Sorts a list of Str *, and gives each name once, for a message. */
static char *
join_names(List *names)
{
	StringInfoData text;

	initStringInfo(&text);
	list_sort(names, compare_names);
	for (int i = 0; i < list_length(names); i++)
	{
		const Str *name = list_nth(names, i);

		if (i == 0 || !str_equal(*name, *(Str *) list_nth(names, i - 1)))
			appendStringInfo(&text, "%s%.*s", i > 0 ? ", " : "",
							 STR_ARG(*name));
	}
	return exception_excerpt((Str){text.data, text.len});
}

void
unprojected_check_projection(const SecondaryIndex *index,
							 const Projection *projection)
{
	List *lacking = unprojected_among(index,
									  projection_attributes(projection));

	if (lacking != NIL)
		validation_error(MSG_READ_INDEX_LACKS_PROJECTED, index->name,
						 join_names(lacking));
}

void
unprojected_check_filter(const SecondaryIndex *index, const Condition *filter)
{
	List *lacking = unprojected_among(index, condition_attributes(filter));

	if (lacking != NIL)
		validation_error(MSG_READ_INDEX_LACKS_FILTERED, index->name,
						 join_names(lacking));
}
