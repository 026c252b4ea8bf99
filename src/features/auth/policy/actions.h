/* IAM's actions, and how each operation is authorized. */
#ifndef DYNAMO_POLICY_ACTIONS_H
#define DYNAMO_POLICY_ACTIONS_H

typedef enum ActionClass
{
	/*
	 * A Deny stops such an action, and no Allow admits it.  Any action that is
	 * not listed has this class.
	 */
	CLASS_GRANT_ONLY,

	CLASS_OPEN,		/* needs no privilege */
	CLASS_DESCRIBE, /* needs any privilege on the table */
	CLASS_CHANGE,	/* needs the table's owner */
	CLASS_UNSERVED, /* is IAM's, but belongs to no operation that we have */

	/*
	 * Operations of these classes call policy_admits() themselves, once they
	 * know what they touch.
	 */
	CLASS_DATA,
	CLASS_COMPOUND /* not an action, but an operation made of several */
} ActionClass;

typedef struct IamAction
{
	const char *name;
	ActionClass class;
} IamAction;

/* The array ends with a NULL name. */
extern const IamAction iam_actions[];

extern ActionClass action_class(const char *name);

#endif
