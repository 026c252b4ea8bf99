/*
 * Which of DynamoDB's two validation layers an operation imitates.
 *
 * AWS is replacing the code that checks requests, one operation at a time.
 * The layers refuse the same requests, but differ in their words, and in which
 * faults they report when there are several.  A request that the newer layer
 * cannot read, because it lacks a required member or nests very deep, falls
 * back to the older one.
 */
#ifndef DYNAMO_REQUEST_VALIDATION_H
#define DYNAMO_REQUEST_VALIDATION_H

#include "core/item/json.h"
#include "core/util/catch.h"

/* All zeros mean the older layer. */
typedef struct Validation
{
	/* The newer layer checks the members' constraints, or their values. */
	bool newer_members;
	bool newer_values;

	/* It stops at the first bad member. */
	bool reports_one_member;

	/* It lists every fault of the table's name, and not only the first. */
	bool reports_whole_name;

	/* The order of members after a fallback, ending with NULL.  Optional. */
	const char *const *fallback_order;
} Validation;

#define NEWER_LAYER .newer_members = true, .newer_values = true

/* Is the request too deep for the newer layer? */
extern bool validation_falls_back(const Json *request);

/*
 * Runs a callback that reads the request's values and expressions.  If it
 * finds a fault, the newer layer puts the lead before the error's text.  The
 * callback may open no table, and may run twice.
 */
extern void validation_parse(const Json *request, Callback parse,
							 void *context, const char *lead);

#endif
