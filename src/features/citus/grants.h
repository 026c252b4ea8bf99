/* Lets Citus move the shards of a table that an ordinary role owns. */
#ifndef DYNAMO_CITUS_GRANTS_H
#define DYNAMO_CITUS_GRANTS_H

extern void shard_grants_init(void);

#endif
