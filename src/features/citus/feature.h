/* This folder's settings, and what feature.c hands to the core. */
#ifndef DYNAMO_CITUS_FEATURE_H
#define DYNAMO_CITUS_FEATURE_H

#include "core/table/consumer.h"
#include "core/table/distribution.h"
#include "core/table/option.h"
#include "core/task/task.h"

extern bool setting_distribute_new_tables;
extern int setting_journal_max_backlog;

extern const TableOption distribution_option;

extern const ChangeConsumer journal_consumer;
extern const ChangeConsumer journal_backlog_consumer;

extern const Task journal_task;

extern const Distribution citus_distribution;

#endif
