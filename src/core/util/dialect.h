/*
 * How the running request's errors are worded.
 *
 * This is a part of the request's context, which request_switch_to() points at
 * here, since the parsers of values and expressions lie below that layer.
 */
#ifndef DYNAMO_UTIL_DIALECT_H
#define DYNAMO_UTIL_DIALECT_H

typedef struct Dialect
{
	/* Bad values get the texts of DynamoDB's older validation layer. */
	bool older_wording;
} Dialect;

extern Dialect *current_dialect;

#endif
