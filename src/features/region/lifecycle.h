/* Creates, completes and deletes this region's replica, as the group asks. */
#ifndef DYNAMO_REGION_LIFECYCLE_H
#define DYNAMO_REGION_LIFECYCLE_H

#include "core/table/definition.h"
#include "features/region/replica.h"

typedef struct Invitation
{
	const char *table_name;
	const char *table_id;
	const char *home;
	List *members;
	const char *owner;
	bool owner_is_superuser;
	const Json *settings;
	int64 applied; /* by the sender */
} Invitation;

/*
 * Answers a group that lists this region, although the table is not here.
 * Creates the replica, or else returns false and sets our member's status to
 * say why not.
 */
extern bool lifecycle_answer(const Invitation *invitation);

/* Makes a new replica ACTIVE, once it has all the items. */
extern void lifecycle_activate(Replica *replica);

/*
 * Deletes a replica that is DELETING, once the others have its writes.  A
 * replica that cannot be deleted becomes ACTIVE again.
 */
extern void lifecycle_delete(Replica *replica);

#endif
