/* This folder's settings, and what feature.c hands to the core. */
#ifndef DYNAMO_REGION_FEATURE_H
#define DYNAMO_REGION_FEATURE_H

#include "core/table/consumer.h"
#include "core/table/option.h"
#include "core/task/task.h"

extern int setting_replica_interval;
extern int setting_replica_history;
extern int setting_replica_inbox_size;

extern const TableOption replica_option;

extern const ChangeConsumer replica_consumer;

extern const Task region_task;

#endif
