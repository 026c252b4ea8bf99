/* This folder's settings, and what feature.c hands to the core. */
#ifndef DYNAMO_STREAM_FEATURE_H
#define DYNAMO_STREAM_FEATURE_H

#include "core/request/operation.h"
#include "core/table/consumer.h"
#include "core/table/option.h"
#include "core/task/task.h"

extern int setting_stream_retention;
extern int setting_stream_max_backlog;

extern const Operation op_get_records;
extern const Operation op_get_shard_iterator;
extern const Operation op_describe_stream;
extern const Operation op_list_streams;

extern const TableOption stream_option;

extern const ChangeConsumer stream_consumer;

extern const Task stream_task;
extern const Task stream_upkeep_task;

#endif
