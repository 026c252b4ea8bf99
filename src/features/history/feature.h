/* What feature.c hands to the core. */
#ifndef DYNAMO_HISTORY_FEATURE_H
#define DYNAMO_HISTORY_FEATURE_H

#include "core/request/operation.h"

extern const Operation op_describe_continuous_backups;
extern const Operation op_update_continuous_backups;

#endif
