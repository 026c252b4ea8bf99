/* IAM policy documents. */
#ifndef DYNAMO_POLICY_DOCUMENT_H
#define DYNAMO_POLICY_DOCUMENT_H

#include "features/auth/policy/context.h"
#include "features/auth/policy/principals.h"

typedef enum PolicyKind
{
	POLICY_ATTACHED, /* to a role */
	POLICY_SESSION,
	POLICY_RESOURCE
} PolicyKind;

/* What one policy says about one request. */
typedef enum Verdict
{
	VERDICT_SILENT,
	VERDICT_ALLOW,
	VERDICT_DENY
} Verdict;

typedef enum StsAction
{
	STS_ASSUME_ROLE,
	STS_TAG_SESSION,
	STS_ACTION_COUNT
} StsAction;

/* Action or NotAction; Resource or NotResource. */
typedef struct Selector
{
	List *patterns;
	bool negated;
} Selector;

typedef struct PolicyStatement
{
	bool denies;
	PolicyPrincipals *principals; /* NULL unless it is in a resource policy */
	List *conditions;

	/* What it says about DynamoDB. */
	Selector actions;	/* in lower case, without "dynamodb:" */
	Selector resources; /* the end of an ARN, from "table/" */

	/* What it says about STS. */
	int sts_actions; /* a bit for each StsAction that it affects */
	bool names_sts;	 /* in Action, as opposed to covering it by "*" */
	Selector roles;	 /* the end of an ARN, from "role/" */

	/*
	 * The statement's author must control these tables, or every table if
	 * wildcard is set.
	 */
	List *tables; /* of names */
	const char *wildcard;
} PolicyStatement;

/* Reads a document that comes as text, into which the result points. */
extern const Json *document_read(Str text);

/*
 * Returns the statements that concern us, which point into the document.
 * Refuses whatever in them the extension could not enforce.
 */
extern List *document_parse(const Json *document, PolicyKind kind);

extern bool statement_covers_action(const PolicyStatement *statement,
									const char *action);

/* path is what follows "table/" in an ARN. */
extern bool statement_covers_table(const PolicyStatement *statement,
								   const char *path,
								   const ConditionContext *context);
extern bool statement_covers_role(const PolicyStatement *statement,
								  const char *name,
								  const ConditionContext *context);

#endif
