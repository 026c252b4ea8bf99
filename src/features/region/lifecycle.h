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
 * For a group that lists this region, though the table is not here.  Creates
 * the replica, or else returns false with our member moved to say why not.
 */
extern bool lifecycle_answer(const Invitation *invitation);

/* Opens a replica that has been filled. */
extern void lifecycle_activate(Replica *replica);

/*
 * For a replica that is DELETING, which it remains until the others have its
 * writes.  One that has to stay is ACTIVE again.
 */
extern void lifecycle_delete(Replica *replica);

#endif
