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

/* Calls utility_run() once, unless the statement is to be skipped. */
typedef void (*UtilityWrapper)(const Utility *utility);

/* For the life of the process.  A later wrapper goes around earlier ones. */
extern void utility_wrap(UtilityWrapper wrapper);

/* Run the inner wrappers, and the statement. */
extern void utility_run(const Utility *utility);

extern bool utility_commits_prepared(const Utility *utility);

#endif
