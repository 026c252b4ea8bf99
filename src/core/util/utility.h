/* Utility statements, for the modules that check or follow them. */
#ifndef DYNAMO_UTIL_UTILITY_H
#define DYNAMO_UTIL_UTILITY_H

#include "nodes/nodes.h"

typedef struct Utility
{
	Node *node;
	const char *sql;
	bool top_level; /* sent by the client, not by a function or a statement */
} Utility;

/* A wrapper calls utility_run() once, unless it skips the statement. */
typedef void (*UtilityWrapper)(const Utility *utility);

/*
 * Adds a wrapper for the process's life.  A later one goes around earlier
 * ones.
 */
extern void utility_wrap(UtilityWrapper wrapper);

/* Runs the inner wrappers, and then the statement. */
extern void utility_run(const Utility *utility);

extern bool utility_commits_prepared(const Utility *utility);

#endif
