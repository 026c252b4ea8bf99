/* Keeps replication clients that are not standbys from counting as such. */
#ifndef DYNAMO_DURABILITY_SYNC_STANDBYS_H
#define DYNAMO_DURABILITY_SYNC_STANDBYS_H

extern void sync_standbys_init(void);

#endif
