/* A compiled filter, which only the files named filter* look into. */
#ifndef DYNAMO_SUBSCRIPTION_FILTER_TREE_H
#define DYNAMO_SUBSCRIPTION_FILTER_TREE_H

#include "nodes/pg_list.h"

#include "features/subscription/filter.h"

/* What a record has at some path.  An array counts as its elements. */
typedef enum RecordPart
{
	PART_NOTHING,

	/* These are objects. */
	PART_RECORD,
	PART_CHANGE,
	PART_IDENTITY,
	PART_ATTRIBUTES,
	PART_TYPED_VALUE,

	/* These are leaves. */
	PART_STRING,
	PART_EVENT_NAME,
	PART_NUMBER_STRING,
	PART_NUMBER,
	PART_BOOLEAN
} RecordPart;

typedef enum FilterTest
{
	FILTER_EQUALS,
	FILTER_PREFIX,
	FILTER_SUFFIX,
	FILTER_NUMERIC,
	FILTER_ANYTHING_BUT,
	FILTER_EXISTS,
	FILTER_ABSENT
} FilterTest;

/* One entry in a field's list of values. */
typedef struct FilterRule
{
	FilterTest test;
	Json operand;	   /* a scalar, to compare with */
	bool ignores_case; /* the operand is then in lower case */
	double least;	   /* numeric's bounds, which are inclusive */
	double most;
	List *excluded; /* anything-but's rules */
} FilterRule;

/* A whole pattern, a field in one, or a branch of a $or. */
typedef struct FilterNode
{
	const struct FilterNode *parent;
	Str name;	/* of a field, or "$or" */
	int number; /* of a pattern or a branch, from 1; 0 for a field */
	RecordPart part;

	/* A node matches if all three of these do. */
	List *rules;   /* any must match, unless there are none */
	List *fields;  /* all must match */
	List *choices; /* each is a $or's list of branches, of which any must */
} FilterNode;

struct RecordFilter
{
	List *patterns;
};

extern RecordPart filter_part_below(RecordPart part, Str name);

/*
 * Returns the first name in a path with dots, which starts in this part.  An
 * attribute's name may have dots of its own, so it goes on until a type.
 */
extern Str filter_first_name(RecordPart part, Str path);

/* Says where a node is, as in "filter pattern 1 at dynamodb.Keys.id". */
extern char *filter_place(const FilterNode *node);

/* Returns a copy in lower case. */
extern Str filter_fold(Str text);

#endif
