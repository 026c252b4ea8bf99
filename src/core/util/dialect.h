/*
 * How the running request is read, and how its errors are worded.
 *
 * This is a part of the request's context, which request_switch_to() points at
 * here, since the parsers of values and expressions lie below that layer.
 */
#ifndef DYNAMO_UTIL_DIALECT_H
#define DYNAMO_UTIL_DIALECT_H

typedef struct Dialect
{
	/* This is set for an HTTP request, but not for one inside it. */
	bool ignores_unknown_members;

	/* Bad values get the texts of DynamoDB's older validation layer. */
	bool older_wording;
} Dialect;

extern Dialect *current_dialect;

#endif
