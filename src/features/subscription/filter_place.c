/* Places in a pattern, and what a record has there. */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "core/util/exception.h"
#include "features/subscription/filter_tree.h"

static const struct
{
	const char *name;
	RecordPart parent;
	RecordPart part;
} record_fields[] = {
	{"awsRegion", PART_RECORD, PART_STRING},
	{"dynamodb", PART_RECORD, PART_CHANGE},
	{"eventID", PART_RECORD, PART_STRING},
	{"eventName", PART_RECORD, PART_EVENT_NAME},
	{"eventSource", PART_RECORD, PART_STRING},
	{"eventSourceARN", PART_RECORD, PART_STRING},
	{"eventVersion", PART_RECORD, PART_STRING},
	{"userIdentity", PART_RECORD, PART_IDENTITY},
	{"principalId", PART_IDENTITY, PART_STRING},
	{"type", PART_IDENTITY, PART_STRING},
	{"ApproximateCreationDateTime", PART_CHANGE, PART_NUMBER},
	{"Keys", PART_CHANGE, PART_ATTRIBUTES},
	{"NewImage", PART_CHANGE, PART_ATTRIBUTES},
	{"OldImage", PART_CHANGE, PART_ATTRIBUTES},
	{"SequenceNumber", PART_CHANGE, PART_STRING},
	{"SizeBytes", PART_CHANGE, PART_NUMBER},
	{"StreamViewType", PART_CHANGE, PART_STRING},
	{"B", PART_TYPED_VALUE, PART_STRING},
	{"BOOL", PART_TYPED_VALUE, PART_BOOLEAN},
	{"BS", PART_TYPED_VALUE, PART_STRING},
	{"L", PART_TYPED_VALUE, PART_TYPED_VALUE},
	{"M", PART_TYPED_VALUE, PART_ATTRIBUTES},
	{"N", PART_TYPED_VALUE, PART_NUMBER_STRING},
	{"NS", PART_TYPED_VALUE, PART_NUMBER_STRING},
	{"NULL", PART_TYPED_VALUE, PART_BOOLEAN},
	{"S", PART_TYPED_VALUE, PART_STRING},
	{"SS", PART_TYPED_VALUE, PART_STRING},
};

RecordPart
filter_part_below(RecordPart part, Str name)
{
	if (part == PART_ATTRIBUTES)
		return PART_TYPED_VALUE;
	for (size_t i = 0; i < lengthof(record_fields); i++)
	{
		if (record_fields[i].parent == part &&
			str_is(name, record_fields[i].name))
			return record_fields[i].part;
	}
	return PART_NOTHING;
}

Str
filter_first_name(RecordPart part, Str path)
{
	Str rest = path;
	Str name = str_split(&rest, '.');

	if (part != PART_ATTRIBUTES)
		return name;
	while (rest.len > 0)
	{
		Str next = str_split(&rest, '.');

		if (filter_part_below(PART_TYPED_VALUE, next) != PART_NOTHING)
			return (Str){path.data, (int) (next.data - path.data) - 1};
	}
	return path;
}

char *
filter_place(const FilterNode *node)
{
	List *path = NIL;
	StringInfoData place;
	ListCell *cell;

	for (; node->parent != NULL; node = node->parent)
		path = lcons(unconstify(FilterNode *, node), path);

	initStringInfo(&place);
	appendStringInfo(&place, "filter pattern %d", node->number);
	foreach(cell, path)
	{
		const FilterNode *step = lfirst(cell);

		appendStringInfo(&place, "%s%s",
						 cell == list_head(path) ? " at " : ".",
						 exception_excerpt(step->name));
		if (step->number > 0)
			appendStringInfo(&place, "[%d]", step->number - 1);
	}
	return place.data;
}
