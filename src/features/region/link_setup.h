/*
 * Adds and removes the links with other regions.  Neither contacts the other
 * region, and both can be rolled back, since the regions task makes and drops
 * the slots later.
 */
#ifndef DYNAMO_REGION_LINK_SETUP_H
#define DYNAMO_REGION_LINK_SETUP_H

extern void link_add(const char *region, const char *connection);
extern void link_remove(const char *region);

/* Removes the links that CREATE DATABASE has copied from its template. */
extern void links_remove_copied(void);

#endif
