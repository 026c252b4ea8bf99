/* The version of the stored format: see doc/upgrading.md. */
#ifndef DYNAMO_UTIL_FORMAT_H
#define DYNAMO_UTIL_FORMAT_H

/* The only format that this library serves, and the version that has it. */
#define FORMAT_VERSION 2
#define EXTENSION_VERSION "1.1"

/*
 * Refuses a database whose format is newer, or is older and so awaits its
 * update.  Call it in a transaction; it is cheap enough for every row.
 */
extern void format_require(void);

/*
 * Returns true if format_require() has passed, and nothing has changed since.
 */
extern bool format_is_accepted(void);

/*
 * Returns true if the database awaits its update.  Call it in a transaction.
 */
extern bool format_is_outdated(void);

#endif
