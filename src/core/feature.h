/*
 * How a feature reaches the core.
 *
 * Each folder under features/ defines one Feature, in its feature.c, and so do
 * the API and the two front ends.  dynamo.c lists them.
 */
#ifndef DYNAMO_FEATURE_H
#define DYNAMO_FEATURE_H

#include "core/request/operation.h"
#include "core/table/consumer.h"
#include "core/table/option.h"
#include "core/task/task.h"

/* Any member may be NULL.  Each list ends with NULL. */
typedef struct Feature
{
	/* Defines its settings, asks for shared memory, and sets its hooks. */
	void (*init)(void);

	const Operation *const *operations;
	const TableOption *const *options;
	const ChangeConsumer *const *consumers;
	const Task *const *tasks;
} Feature;

/* These write a Feature's lists. */
#define OPERATIONS(...) ((const Operation *const[]){__VA_ARGS__, NULL})
#define OPTIONS(...) ((const TableOption *const[]){__VA_ARGS__, NULL})
#define CONSUMERS(...) ((const ChangeConsumer *const[]){__VA_ARGS__, NULL})
#define TASKS(...) ((const Task *const[]){__VA_ARGS__, NULL})

/* Begins a Feature's definition, under the name that dynamo.c lists. */
#define DEFINE_FEATURE(name) \
	extern const Feature name##_feature; \
	const Feature name##_feature

/* Initializes the feature, and adds what it has to the core's lists. */
extern void feature_load(const Feature *feature);

#endif
