/* What feature.c hands to the core. */
#ifndef DYNAMO_AUTH_FEATURE_H
#define DYNAMO_AUTH_FEATURE_H

#include "core/table/option.h"

extern int setting_max_session_duration; /* in seconds */

extern const TableOption policy_binding_option;

#endif
