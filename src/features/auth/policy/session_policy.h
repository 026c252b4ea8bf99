/* Session policies, which narrow what temporary credentials may do. */
#ifndef DYNAMO_POLICY_SESSION_POLICY_H
#define DYNAMO_POLICY_SESSION_POLICY_H

#include "nodes/pg_list.h"

#include "core/util/str.h"

typedef struct SessionPolicy SessionPolicy;

/*
 * Compiles JSON text in the current memory context.  The result may point into
 * the text.  A bad document raises an error with SQLSTATE 22023.
 */
extern SessionPolicy *session_policy_parse(Str document);

/* Returns each SessionPolicy that binds the current user. */
extern const List *session_policies(void);

extern const List *session_policy_statements(const SessionPolicy *policy);

#endif
