/* The lines of changes made through SQL, which wait for their transaction. */
#ifndef DYNAMO_AUDIT_PENDING_H
#define DYNAMO_AUDIT_PENDING_H

#include "lib/stringinfo.h"

extern void audit_pending_init(void);

/* Logs the line once it is known whether the change has been committed. */
extern void audit_pending_add(StringInfo line);

#endif
