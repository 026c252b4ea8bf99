/* The options of foreign servers and user mappings. */
#ifndef DYNAMO_REMOTE_OPTIONS_H
#define DYNAMO_REMOTE_OPTIONS_H

#include "nodes/pg_list.h"

#include "core/util/str.h"

#define REMOTE_WRAPPER "dynamo"
#define TOKEN_FILE_OPTION "web_identity_token_file"

/*
 * Validates the options of a foreign server or a user mapping, as catalog
 * says.
 */
extern void remote_check_options(List *options, Oid catalog);

extern const char *option_value(List *options, const char *name,
								const char *absent);

/* These return 0 for a bad value. */
extern int option_to_milliseconds(const char *value);
extern int option_to_seconds(const char *value);
extern int option_to_attempts(const char *value);

/* Could this be a key or token: printable ASCII, without spaces? */
extern bool is_credential_text(Str text);

#endif
