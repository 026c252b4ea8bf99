/* The version of the stored format: see doc/upgrading.md. */
#ifndef DYNAMO_FORMAT_H
#define DYNAMO_FORMAT_H

/* This library serves this format, and every earlier one. */
#define FORMAT_VERSION 1

/*
 * Refuses a database whose format is newer.  Call it in a transaction; it is
 * cheap enough for every row.
 */
extern void format_require(void);

/* True if format_require() has passed, and nothing has changed since. */
extern bool format_is_accepted(void);

#endif
