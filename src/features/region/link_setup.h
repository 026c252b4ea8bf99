/*
 * Adds and removes the links with other regions.  That contacts nobody, and
 * can be rolled back: the slots follow later, by the worker.
 */
#ifndef DYNAMO_REGION_LINK_SETUP_H
#define DYNAMO_REGION_LINK_SETUP_H

extern void link_add(const char *region, const char *connection);
extern void link_remove(const char *region);

/* Those that CREATE DATABASE has brought from its template. */
extern void links_remove_copied(void);

#endif
