/*
 * The links with other regions: for each, a publication and a slot for what we
 * send, and a subscription for what we receive.
 */
#ifndef DYNAMO_REGION_LINK_H
#define DYNAMO_REGION_LINK_H

#include "nodes/pg_list.h"

/* We drop slots that match, so no user should choose such a name by chance. */
#define LINK_PREFIX "dynamo_region_"
#define LINK_INFIX "_to_"
#define LINK_PATTERN "^" LINK_PREFIX ".+" LINK_INFIX

typedef struct Link
{
	const char *region;
	const char *slot;

	/* Changes whenever messages may have been lost, in either direction. */
	int64 epoch;
	bool is_broken; /* needs link_renew(), and then link_make_slot() */
} Link;

/* Of the publication, the slot and the subscription for one direction. */
extern char *link_name(const char *from, const char *to);
extern bool link_is_name(const char *name);

/* Our own name, or NULL if no region has ever been added. */
extern const char *link_home(void);

extern List *links_list(void);
extern const Link *link_find(const List *links, const char *region);

extern void links_drop_unused_slots(void);

/* For when messages from the region have been lost: it becomes broken. */
extern void link_break(const char *region);

/* For the worker.  Each needs a transaction of its own. */
extern void link_renew(Link *link);
extern void link_make_slot(const Link *link);

#endif
