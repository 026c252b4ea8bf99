/* Tables' names and ARNs, as requests and replies have them. */
#ifndef DYNAMO_REQUEST_TABLE_NAME_H
#define DYNAMO_REQUEST_TABLE_NAME_H

#include "core/util/str.h"

#define TABLE_NAME_MIN 3
#define TABLE_NAME_MAX 255
#define ACCOUNT_ID "000000000000"

/* Returns true if all the characters are legal in a table or index name. */
extern bool name_has_legal_characters(Str name);

static inline bool
name_is_legal(Str name)
{
	return name.len >= TABLE_NAME_MIN && name.len <= TABLE_NAME_MAX &&
		   name_has_legal_characters(name);
}

extern char *table_arn(const char *table_name);
extern char *table_arn_in(const char *region, const char *table_name);

static inline bool
name_is_arn(Str name)
{
	return str_starts_with(name, STR("arn:"));
}

/*
 * Sets *resource to what follows "table/" in a DynamoDB ARN, or returns false.
 * Any region and account are accepted, so that ARNs kept from AWS still work.
 */
extern bool arn_table_resource(Str arn, Str *resource);

/* Returns the name in a TableName parameter, which may be the table's ARN. */
extern Str table_name_from_parameter(Str parameter);

#endif
