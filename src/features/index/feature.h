/* This folder's settings, and what feature.c hands to the core. */
#ifndef DYNAMO_INDEX_FEATURE_H
#define DYNAMO_INDEX_FEATURE_H

#include "core/table/consumer.h"
#include "core/table/option.h"
#include "core/task/task.h"

extern int setting_item_collection_limit;
extern int setting_index_max_lag;
extern int setting_index_max_queue;
extern int setting_index_read_wait;
extern int setting_index_workers;

extern const TableOption index_option;

extern const ChangeConsumer index_consumer;

extern const Task index_task;

#endif
