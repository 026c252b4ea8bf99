/* Document paths, such as a.b[2]. */
#ifndef DYNAMO_EXPR_PATH_H
#define DYNAMO_EXPR_PATH_H

#include "core/item/stored.h"

typedef struct PathStep
{
	Str name; /* data is NULL for a step into a list */
	int index;
} PathStep;

/* The first step is always a name. */
typedef struct Path
{
	int length;
	PathStep *steps;
} Path;

static inline bool
step_is_index(PathStep step)
{
	return step.name.data == NULL;
}

static inline Str
path_attribute(const Path *path)
{
	return path->steps[0].name;
}

extern Path *path_of_attribute(Str name);
extern void path_append(Path *path, PathStep step);

/* Indexes come before names, and names are in the order of a map. */
extern int step_compare(PathStep a, PathStep b);

/* By steps, so a path comes just before those that it contains. */
extern int path_compare(const Path *a, const Path *b);

/* Is the path equal to prefix, or inside it? */
extern bool path_starts_with(const Path *path, const Path *prefix);

/* As DynamoDB's messages show it: [a, b, [2]]. */
extern char *path_to_text(const Path *path);

/* These give NULL if given NULL, or if there is no such part. */
extern const StoredValue *step_find(PathStep step, const StoredValue *parent);
extern const StoredValue *path_find(const Path *path, const Jsonb *item);
extern const Value *path_find_value(const Path *path, const Value *item);

#endif
