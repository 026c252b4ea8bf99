/*
 * Keeps pg_read_all_data from reading the extension's secrets in PostgreSQL's
 * own catalogs.
 */
#ifndef DYNAMO_AUTH_SYSTEM_SECRETS_H
#define DYNAMO_AUTH_SYSTEM_SECRETS_H

#include "access/attnum.h"

typedef struct SecretColumn
{
	Oid catalog;
	AttrNumber column;
	bool (*is_in_use)(void);
} SecretColumn;

extern void system_secrets_init(void);

/* Protects a column.  Call this while the library loads. */
extern void system_secrets_add(const SecretColumn *column);

/* Could ANALYZE's samples of the relation show the current user a secret? */
extern bool system_secrets_hide_samples(Oid relid);

#endif
