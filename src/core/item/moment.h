/*
 * Times as items hold them: DynamoDB has no type for one.
 *
 * No setting affects these, as DateStyle and TimeZone do timestamptz_in().
 * They drop digits finer than a microsecond, and return false for what is not
 * a time that PostgreSQL can hold.
 */
#ifndef DYNAMO_ITEM_MOMENT_H
#define DYNAMO_ITEM_MOMENT_H

#include "datatype/timestamp.h"

#include "core/util/str.h"

/* ISO 8601's extended format.  Without an offset, it is UTC. */
extern bool moment_from_iso(Str text, TimestampTz *moment);

/* Takes a canonical number.  unit is from moment_epoch_unit(). */
extern bool moment_from_epoch(Str number, int unit, TimestampTz *moment);

/* The power of ten that makes "seconds" and the like microseconds. */
extern int moment_epoch_unit(Str name);

#endif
