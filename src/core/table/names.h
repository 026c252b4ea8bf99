/* What tables are called: in requests, in ARNs and in pg_class. */
#ifndef DYNAMO_TABLE_NAMES_H
#define DYNAMO_TABLE_NAMES_H

#include "core/util/str.h"

#define TABLE_NAME_MIN 3
#define TABLE_NAME_MAX 255
#define DERIVED_SUFFIX_MAX 22
#define ACCOUNT_ID "000000000000"

/* Only the characters of a table or index name? */
extern bool name_has_legal_characters(Str name);

extern char *table_arn(const char *table_name);
extern char *table_arn_in(const char *region, const char *table_name);

static inline bool
name_is_arn(Str name)
{
	return str_starts_with(name, STR("arn:"));
}

/*
 * What follows "table/" in a DynamoDB ARN.  Any region and account will do, so
 * that ARNs kept from AWS still work.
 */
extern bool arn_table_resource(Str arn, Str *resource);

/* The name in a TableName parameter, which may be the table's ARN. */
extern Str table_name_from_parameter(Str parameter);

/* The table's relation, in the schema dynamo. */
extern char *relation_name(const char *table_name);

/* An object that belongs to the table.  See DERIVED_SUFFIX_MAX. */
extern char *derived_name(const char *table_name, const char *suffix);

/* prefix is a global index's suffix, or empty for the table itself. */
extern char *partition_name(const char *table_name, const char *prefix,
							int modulus, int remainder);

#endif
