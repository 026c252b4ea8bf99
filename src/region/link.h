/*
 * The links with other regions: for each, a publication and a slot for what we
 * send, and a subscription for what we receive.
 */
#ifndef DYNAMO_LINK_H
#define DYNAMO_LINK_H

#include "nodes/pg_list.h"

typedef struct Link
{
	const char *region;
	const char *slot;

	/* Changes whenever messages may have been lost, in either direction. */
	int64 epoch;
	bool is_broken; /* needs link_renew(), and then link_make_slot() */
} Link;

/* Is it what we would call a slot or a subscription? */
extern bool link_is_name(const char *name);

/* These contact nobody, and can be rolled back. */
extern void link_add(const char *region, const char *connection);
extern void link_remove(const char *region);

/* Our own name, or NULL if no region has ever been added. */
extern const char *link_home(void);

extern List *links_list(void);
extern const Link *link_find(const List *links, const char *region);

/* Drops unused slots, and links that CREATE DATABASE has copied. */
extern void links_clean_up(void);

/* For when messages from the region have been lost: it becomes broken. */
extern void link_break(const char *region);

/* For the worker.  Each needs a transaction of its own. */
extern void link_renew(Link *link);
extern void link_make_slot(const Link *link);

extern void link_note_error(const Link *link, const char *error);

#endif
