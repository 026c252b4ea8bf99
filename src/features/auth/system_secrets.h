/* Keeps pg_read_all_data from our secrets in PostgreSQL's own catalogs. */
#ifndef DYNAMO_AUTH_SYSTEM_SECRETS_H
#define DYNAMO_AUTH_SYSTEM_SECRETS_H

extern void system_secrets_init(void);

/* Could ANALYZE's samples of the relation show the current user a secret? */
extern bool system_secrets_hide_samples(Oid relid);

#endif
