/* This folder's settings, and what feature.c hands to the core. */
#ifndef DYNAMO_TTL_FEATURE_H
#define DYNAMO_TTL_FEATURE_H

#include "core/request/operation.h"
#include "core/table/option.h"
#include "core/task/task.h"

extern int setting_ttl_interval;
extern bool setting_ttl_sweep;

extern const Operation op_describe_time_to_live;
extern const Operation op_update_time_to_live;

extern const TableOption ttl_option;

extern const Task ttl_task;
extern const Task ttl_index_task;

#endif
