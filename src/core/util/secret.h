/* The SQL type dynamo_internal.secret, whose text only C code can read. */
#ifndef DYNAMO_UTIL_SECRET_H
#define DYNAMO_UTIL_SECRET_H

extern Datum secret_from_text(const char *text);

/*
 * Returns the secret's text.  It is empty if the value was copied through its
 * output function without being disclosed.
 */
extern char *secret_text(Datum secret);

/*
 * Returns what the type prints: nothing, unless secret_disclose() made the
 * value.
 */
extern char *secret_shown(Datum secret);
extern Datum secret_disclose(Datum secret);

#endif
