/* This folder's settings, and what feature.c hands to the core. */
#ifndef DYNAMO_PARTITION_FEATURE_H
#define DYNAMO_PARTITION_FEATURE_H

#include "core/table/consumer.h"
#include "core/table/option.h"
#include "core/task/task.h"

extern int setting_partition_size;
extern int setting_split_lock_timeout;

extern const TableOption partition_option;

extern const ChangeConsumer growth_consumer;

extern const Task split_task;

#endif
