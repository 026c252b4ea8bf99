/* The operations and the task of Kinesis destinations. */
#ifndef DYNAMO_KINESIS_FEATURE_H
#define DYNAMO_KINESIS_FEATURE_H

#include "core/request/operation.h"
#include "core/task/task.h"

extern const Operation op_enable_kinesis;
extern const Operation op_disable_kinesis;
extern const Operation op_update_kinesis;
extern const Operation op_describe_kinesis;

extern const Task kinesis_task;

#endif
