/* The SQL type dynamo_internal.secret, whose text only C code can read. */
#ifndef DYNAMO_UTIL_SECRET_H
#define DYNAMO_UTIL_SECRET_H

extern Datum secret_from_text(const char *text);

/* Empty if the value has been through a copy that was not shown it. */
extern char *secret_text(Datum secret);

/* What the type prints: nothing, unless secret_disclose() made the value. */
extern char *secret_shown(Datum secret);
extern Datum secret_disclose(Datum secret);

#endif
