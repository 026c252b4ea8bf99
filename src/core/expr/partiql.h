/* PartiQL statements, compiled to the same trees as expressions. */
#ifndef DYNAMO_EXPR_PARTIQL_H
#define DYNAMO_EXPR_PARTIQL_H

#include "core/expr/expressions.h"

typedef enum PartiqlVerb
{
	PARTIQL_SELECT,
	PARTIQL_EXISTS,
	PARTIQL_INSERT,
	PARTIQL_UPDATE,
	PARTIQL_DELETE
} PartiqlVerb;

typedef struct Ordering
{
	Str attribute;
	bool descending;
} Ordering;

/* What the statement lacks is NULL. */
typedef struct Partiql
{
	PartiqlVerb verb;
	Str table;
	Str index;
	List *columns;			   /* NIL for "*" */
	const char *columns_fault; /* see partiql_columns_projection() */
	const Value *item;
	const Update *update;
	const Condition *where;
	List *order;		   /* of Ordering */
	const char *returning; /* as ReturnValues would have it */
	int64 size;			   /* of the text and the parameters */
} Partiql;

/* parameters is an array of typed values, or NULL.  Needs no table. */
extern Partiql *partiql_parse(Str text, const Json *parameters);

/*
 * Reads a statement without its parameters or most checks.  Only the result's
 * verb and table are of use.
 */
extern const Partiql *partiql_skim(Str text);

/* Raises the error that partiql_parse() would for a bad parameter, if any. */
extern void partiql_check_parameters(Str text, const Json *parameters);

/*
 * The attributes that a SELECT list reads; NULL for "*".  This also refuses a
 * term that cannot be selected, which DynamoDB does only once it has found the
 * table and the index.
 */
extern const Projection *partiql_columns_projection(const Partiql *select);

/* One row of a SELECT's result. */
extern const Jsonb *partiql_columns_apply(const List *columns,
										  const Jsonb *item);

/* The KeyRanges outside which a statement's WHERE cannot hold. */
typedef struct KeyPlan
{
	bool scan;	  /* no partition key is named, so there are no ranges */
	List *ranges; /* disjoint, and in the order of ORDER BY */
	bool backward;
	bool branched; /* WHERE is an OR, each of whose parts names its own keys */
} KeyPlan;

/* PartiQL cannot read an index with such a key. */
static inline bool
partiql_key_is_too_wide(const KeySchema *schema)
{
	return schema->partition_count > 1 ||
		   schema->count - schema->partition_count > 1;
}

extern KeyPlan partiql_plan_keys(const Partiql *statement,
								 const KeySchema *schema);

/* Can no key of the plan's ranges be read after this one, which is a map? */
extern bool partiql_plan_ends_at(const KeyPlan *plan, const KeySchema *schema,
								 const Value *key);

/* The key, as a map, if WHERE names exactly one item; otherwise NULL. */
extern const Value *partiql_single_key(const Condition *where,
									   const KeySchema *schema);

/* For a WHERE that names one item: does it say nothing else about it? */
extern bool partiql_tests_only_key(const Condition *where,
								   const KeySchema *schema);

/* What a write requires of the item that its key names; perhaps NULL. */
extern const Condition *partiql_write_condition(const Partiql *statement,
												const KeySchema *schema);

extern void partiql_check_key_type(const KeyAttribute *attribute,
								   const Value *value);

#endif
