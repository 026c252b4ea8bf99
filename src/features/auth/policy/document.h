/* IAM policy documents. */
#ifndef DYNAMO_POLICY_DOCUMENT_H
#define DYNAMO_POLICY_DOCUMENT_H

#include "nodes/pg_list.h"

#include "core/item/json.h"

/* Action or NotAction; Resource or NotResource. */
typedef struct Selector
{
	List *patterns;
	bool negated;
} Selector;

typedef struct PolicyStatement
{
	bool denies;
	Selector actions;	/* in lower case, without "dynamodb:" */
	Selector resources; /* the end of an ARN, from "table/" */
	List *conditions;

	/*
	 * The statement's author must control these tables, or every table if
	 * wildcard is set.
	 */
	List *tables; /* of names */
	const char *wildcard;
} PolicyStatement;

/*
 * Returns the statements, with caller's name in place of their variables.
 * Refuses whatever the extension could not enforce.
 */
extern List *document_parse(const Json *document, const char *caller);

extern bool statement_covers_action(const PolicyStatement *statement,
									const char *action);
extern bool statement_covers_resource(const PolicyStatement *statement,
									  const char *resource);

#endif
