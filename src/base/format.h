/* The version of the stored format: see doc/upgrading.md. */
#ifndef DYNAMO_FORMAT_H
#define DYNAMO_FORMAT_H

/* The only format that this library serves. */
#define FORMAT_VERSION 2

/*
 * Refuses a database whose format is newer.  Call it in a transaction; it is
 * cheap enough for every row.
 */
extern void format_require(void);

/* True if format_require() has passed, and nothing has changed since. */
extern bool format_is_accepted(void);

#endif
