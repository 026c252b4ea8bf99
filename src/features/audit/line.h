/*
 * A line of the request log: a label, and then a JSON object in ASCII.
 *
 * Any bytes are safe in a value.  A quote in one is always escaped, so not
 * even grep can take a part of it for another field.
 */
#ifndef DYNAMO_AUDIT_LINE_H
#define DYNAMO_AUDIT_LINE_H

#include "datatype/timestamp.h"
#include "lib/stringinfo.h"

#include "core/util/str.h"

extern StringInfo audit_line_begin(TimestampTz time);

/* These leave out an empty or NULL value, and cut a long one short. */
extern void audit_line_add(StringInfo line, const char *name, Str value);
extern void audit_line_add_cstring(StringInfo line, const char *name,
								   const char *value);

/* The value must be JSON already, such as audit_quote() makes. */
extern void audit_line_add_json(StringInfo line, const char *name, Str value);
extern void audit_line_add_count(StringInfo line, const char *name, int count);
extern void audit_line_add_duration(StringInfo line, int64 microseconds);

/* Ends the line with its outcome, and logs it.  Returns its length. */
extern int audit_line_write(const char *line, const char *outcome);

/* Appends a JSON string. */
extern void audit_quote(StringInfo out, Str value);

#endif
