/*
 * The settings that all replicas of a table share.
 *
 * They are applied in a few groups, and for each part of a group the last
 * change wins.  The regions task finds a user's change by comparing the
 * definition with what it last saw.
 */
#ifndef DYNAMO_REGION_SYNC_H
#define DYNAMO_REGION_SYNC_H

#include "core/table/option.h"
#include "features/region/replica.h"

/*
 * Stamps local changes.  Returns each ReplicatedSetting whose local value
 * differs from the agreed one.
 */
extern List *sync_groups_behind(Replica *replica);

/* Takes the newer parts of another replica's settings. */
extern void sync_merge(Replica *replica, const Json *theirs);

/*
 * Applies a group that is behind.  Call this before the transaction's first
 * write.
 */
extern void sync_apply(Replica *replica, const ReplicatedSetting *group);

/* Returns the settings that another region needs to create a replica. */
extern Json *sync_export(const Replica *replica);

/*
 * Given the result of sync_export(), these make a new replica's definition,
 * and then its state.
 */
extern Json *sync_definition(const Json *theirs);
extern void sync_start(Replica *replica, const Json *theirs);

#endif
