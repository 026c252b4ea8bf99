/* This folder's settings, and what feature.c hands to the core. */
#ifndef DYNAMO_SUBSCRIPTION_FEATURE_H
#define DYNAMO_SUBSCRIPTION_FEATURE_H

#include "core/task/task.h"

extern int setting_max_dead_letters;
extern int setting_subscription_timeout;

extern const Task subscription_task;
extern const Task slow_subscription_task;
extern const Task subscription_request_task;

#endif
