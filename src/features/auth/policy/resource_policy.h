/*
 * Resource policies, as a table's definition holds them.
 *
 * The member RESOURCE_POLICIES maps a resource to its policy.  A resource is
 * TABLE_RESOURCE, "stream/LABEL" or RESTORED_STREAM_RESOURCE.
 */
#ifndef DYNAMO_POLICY_RESOURCE_POLICY_H
#define DYNAMO_POLICY_RESOURCE_POLICY_H

#include "core/table/table.h"
#include "core/task/task.h"

#define TABLE_RESOURCE "table"
#define STREAM_RESOURCE_PREFIX "stream/"

/*
 * A restored table has a new stream.  The policy of the old one is kept under
 * this name, and its Denies hold for any stream that has no policy of its own.
 */
#define RESTORED_STREAM_RESOURCE "stream"

typedef struct ResourcePolicy
{
	const char *resource;
	const char *written_for; /* differs only for a restored stream's */
	List *statements;
	Oid grantor; /* the table's owner when the policy was put */
} ResourcePolicy;

static inline bool
resource_is_stream(const char *resource)
{
	return str_starts_with(str_from_cstring(resource),
						   STR(STREAM_RESOURCE_PREFIX));
}

/*
 * Checks a document, and returns the form in which it is stored.  The errors
 * for a bad one have SQLSTATE 22023.
 */
extern Json *resource_policy_new(const Table *table, const char *resource,
								 Str document);

extern Str resource_policy_text(const Json *stored);
extern ResourcePolicy *resource_policy_compile(const char *resource,
											   const Json *stored);

/* These return each ResourcePolicy.  The table's are cached with it. */
extern const List *resource_policies_of(const Table *table);
extern List *resource_policies_compile(const Json *definition);

extern bool resource_policies_are_wellformed(const Json *definition);

/* Fits the policies in a dump's definition to this server. */
extern void resource_policies_adopt(const char *table_name, Json *definition);

/* It keeps the names of the policies' roles up to date. */
extern const Task resource_policies_task;

extern void resource_policies_init(void);

#endif
