/* Gets unfinished splits out of pg_upgrade's way. */
#ifndef DYNAMO_PARTITION_UPGRADE_H
#define DYNAMO_PARTITION_UPGRADE_H

extern void split_upgrade_init(void);

#endif
