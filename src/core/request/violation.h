/* The constraints that a request breaks, and the error that lists them. */
#ifndef DYNAMO_REQUEST_VIOLATION_H
#define DYNAMO_REQUEST_VIOLATION_H

#include "nodes/pg_list.h"

#include "core/request/shape.h"
#include "core/request/validation.h"

/* Where a value is in the request.  It becomes text only for a message. */
typedef struct Place
{
	const struct Place *parent;
	const Field *field;
	const Json *value; /* NULL if the member is missing */
	int position;	   /* in a list, from 1 */
	Str key;		   /* in a map */
} Place;

/* The kind decides which violations hide which. */
typedef enum ViolationKind
{
	VIOLATES_BOUND,		 /* a length or a range in the API's model */
	VIOLATES_TABLE_NAME, /* the rules for the request's own TableName */
	VIOLATES_TABLE_KEYS, /* the same, for the keys of RequestItems */
	VIOLATES_OTHER
} ViolationKind;

typedef enum Layer
{
	LAYER_OLDER,
	LAYER_NEWER,
	LAYER_FALLBACK /* the older one, in place of the newer */
} Layer;

typedef struct Violations
{
	const Validation *validation;
	Layer layer;
	List *found;
	bool lacks_member;
} Violations;

/* Returns a path such as "TransactItems.1.member.Put". */
extern char *place_text(const Place *place);

/* Is this the TableName of the request itself? */
extern bool place_is_table_name(const Place *place);

/* Raises the error at once if the list has grown long. */
extern void violation_add(Violations *violations, const Place *place,
						  ViolationKind kind, const char *constraint);

/* Raises DynamoDB's error for the violations, of which there must be some. */
extern NORETURN void violations_report(const Violations *violations);

#endif
