/*
 * What a request is about: how far-reaching it is, and which tables it names.
 *
 * This is read from the request itself, so it holds for one that was refused
 * before it opened any table.
 */
#ifndef DYNAMO_AUDIT_SUBJECT_H
#define DYNAMO_AUDIT_SUBJECT_H

#include "core/request/operation.h"
#include "features/audit/feature.h"

typedef struct AuditSubject
{
	Str tables;		 /* a JSON array, or empty if it names none */
	bool only_reads; /* it has PartiQL statements, and each is a SELECT */
} AuditSubject;

/*
 * Returns the lowest level that logs the operation.  For PartiQL that is
 * AUDIT_WRITE, unless the request's subject says that it only reads.
 */
extern AuditLevel audit_level_of(const Operation *operation);

/* The request need not be valid.  This needs no transaction. */
extern AuditSubject audit_subject_of(const Operation *operation,
									 const Json *request);

#endif
