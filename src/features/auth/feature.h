/* What feature.c hands to the core. */
#ifndef DYNAMO_AUTH_FEATURE_H
#define DYNAMO_AUTH_FEATURE_H

#include "core/request/operation.h"
#include "core/table/option.h"

extern int setting_max_session_duration; /* in seconds */

extern const Operation op_put_resource_policy;
extern const Operation op_get_resource_policy;
extern const Operation op_delete_resource_policy;

extern const TableOption policy_binding_option;
extern const TableOption resource_policy_option;

#endif
