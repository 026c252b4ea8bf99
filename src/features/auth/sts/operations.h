/* STS's operations, which only the HTTP front end serves. */
#ifndef DYNAMO_STS_OPERATIONS_H
#define DYNAMO_STS_OPERATIONS_H

#include "core/request/operation.h"
#include "features/auth/access_keys.h"
#include "features/auth/caller.h"
#include "features/auth/sts/issuers.h"
#include "features/auth/sts/web_identity.h"

/*
 * What a call asked for and was given, for the request log.  Each is empty
 * until the call gets that far.
 */
typedef struct Issuance
{
	char role[NAMEDATALEN];
	char session_name[SESSION_NAME_MAX + 1];
	char issuer[ISSUER_URL_MAX + 1]; /* of a token that has been verified */
	char subject[SUBJECT_MAX + 1];
	char tags[1024]; /* from session_tags_text(), and perhaps cut */
	char key_id[GENERATED_ID_LENGTH + 1];
} Issuance;

/* This one is not signed, and runs as no role. */
extern const Operation op_assume_role_with_web_identity;
extern const Operation op_get_caller_identity;

/* Raises an error if there is none of that name. */
extern const Operation *sts_find_operation(Str name);

/* The Issuance must start as zeros, and is filled in also if this fails. */
extern Json *sts_run(const Operation *operation, const Json *request,
					 Issuance *issuance);

#endif
