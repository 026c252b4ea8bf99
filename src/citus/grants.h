/* Lets Citus move the shards of a table that an ordinary role owns. */
#ifndef DYNAMO_GRANTS_H
#define DYNAMO_GRANTS_H

extern void shard_grants_init(void);

#endif
