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
	List *columns; /* NIL for "*" */
	const Value *item;
	const Update *update;
	const Condition *where;
	List *order;		   /* of Ordering */
	const char *returning; /* as ReturnValues would have it */
	int64 size;			   /* of the text and the parameters */
} Partiql;

#define EXISTS_MISPLACED \
	"EXISTS can only be used in ExecuteTransaction write requests."

/* parameters is an array of typed values, or NULL.  Needs no table. */
extern Partiql *partiql_parse(Str text, const Json *parameters);

/* The attributes that a SELECT list reads; NULL for "*". */
extern const Projection *partiql_columns_projection(const List *columns);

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

extern KeyPlan partiql_plan_keys(const Partiql *statement,
								 const KeySchema *schema);

/* The key, as a map, if WHERE names exactly one item; otherwise NULL. */
extern const Value *partiql_single_key(const Partiql *statement,
									   const KeySchema *schema);

/* What a write requires of the item that its key names; perhaps NULL. */
extern const Condition *partiql_write_condition(const Partiql *statement,
												const KeySchema *schema);

extern void partiql_check_key_type(const KeyAttribute *attribute,
								   const Value *value);

#endif
