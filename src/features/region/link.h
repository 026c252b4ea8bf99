/*
 * The links with other regions: for each, a publication and a slot for what we
 * send, and a subscription for what we receive.
 */
#ifndef DYNAMO_REGION_LINK_H
#define DYNAMO_REGION_LINK_H

#include "nodes/pg_list.h"

/*
 * Slots whose names match are dropped when unused, so no user should choose
 * such a name by chance.
 */
#define LINK_PREFIX "dynamo_region_"
#define LINK_INFIX "_to_"
#define LINK_PATTERN "^" LINK_PREFIX ".+" LINK_INFIX

typedef struct Link
{
	const char *region;
	const char *slot;

	/*
	 * The epoch changes whenever messages may have been lost, in either
	 * direction.
	 */
	int64 epoch;
	bool is_broken; /* needs link_renew(), and then link_make_slot() */
} Link;

/*
 * Returns the name that the publication, the slot and the subscription for one
 * direction share.
 */
extern char *link_name(const char *from, const char *to);
extern bool link_is_name(const char *name);

/* Returns this region's name, or NULL if no region has ever been added. */
extern const char *link_home(void);

extern List *links_list(void);
extern const Link *link_find(const List *links, const char *region);

extern void links_drop_unused_slots(void);

/* Marks the link as broken, after messages from the region have been lost. */
extern void link_break(const char *region);

/* The regions task calls these, each in a transaction of its own. */
extern void link_renew(Link *link);
extern void link_make_slot(const Link *link);

#endif
