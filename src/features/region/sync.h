/*
 * The settings that all replicas of a table share.
 *
 * They are applied in a few groups, and for each part of a group the last
 * change wins.  The worker finds a user's change by comparing the definition
 * with what it last saw.
 */
#ifndef DYNAMO_REGION_SYNC_H
#define DYNAMO_REGION_SYNC_H

#include "features/region/replica.h"

#define SETTING_GROUPS 4

/* Stamps local changes.  Returns the groups that are behind, as bits. */
extern int sync_groups_behind(Replica *replica);

/* Takes the newer parts of another replica's settings. */
extern void sync_merge(Replica *replica, const Json *theirs);

/* For a group that is behind, before the transaction's first write. */
extern void sync_apply(Replica *replica, int group);

/* All that another region needs to create a replica. */
extern Json *sync_export(const Replica *replica);

/* From those: a new definition, and the state of the replica that has it. */
extern Json *sync_definition(const Json *theirs);
extern void sync_start(Replica *replica, const Json *theirs);

#endif
