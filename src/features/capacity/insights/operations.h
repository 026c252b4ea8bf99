/* The operations of Contributor Insights. */
#ifndef DYNAMO_INSIGHTS_OPERATIONS_H
#define DYNAMO_INSIGHTS_OPERATIONS_H

#include "core/request/operation.h"

extern const Operation op_update_contributor_insights;
extern const Operation op_describe_contributor_insights;
extern const Operation op_list_contributor_insights;

#endif
