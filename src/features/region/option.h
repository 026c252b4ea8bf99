/* UpdateTable's ReplicaUpdates.  The regions worker carries them out. */
#ifndef DYNAMO_REGION_OPTION_H
#define DYNAMO_REGION_OPTION_H

#include "core/request/shape.h"
#include "core/table/table.h"

#define REPLICA_UPDATES "ReplicaUpdates"

extern const Field replica_update_fields[];

/* Returns the lock that the table needs. */
extern LOCKMODE replica_updates_check(const Json *request);

extern void replica_updates_edit(Json *definition, const Table *table,
								 const Json *request);

#endif
