/* The parameters that came before expressions, compiled to the same tree. */
#ifndef DYNAMO_EXPR_LEGACY_H
#define DYNAMO_EXPR_LEGACY_H

#include "core/expr/tree.h"

/* What a request's legacy parameters share. */
typedef struct LegacyReader
{
	const Json *request;
	const char *parameter; /* the one being read */
	int64 bytes_left;	   /* for names and values */
} LegacyReader;

extern LegacyReader legacy_start(const Json *request);

/* Each gives NULL if its parameter is absent or empty. */
extern const Condition *legacy_expected(LegacyReader *reader);
extern const Condition *legacy_filter(LegacyReader *reader);
extern const Condition *legacy_key_conditions(LegacyReader *reader);
extern const Update *legacy_attribute_updates(LegacyReader *reader);
extern const Projection *legacy_attributes_to_get(LegacyReader *reader);

#endif
