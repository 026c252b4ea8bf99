/* STS's texts, and DynamoDB's for the credentials that STS issues. */
#ifndef DYNAMO_MESSAGES_STS_H
#define DYNAMO_MESSAGES_STS_H

/* Sessions. */
#define MSG_EXPIRED_TOKEN \
	"The security token included in the request is expired"
#define MSG_MAY_NOT_ASSUME \
	"User: %s is not authorized to perform: %s on resource: %s"
#define MSG_BAD_ROLE_ARN "%s is invalid"
#define MSG_BAD_SESSION_NAME \
	"1 validation error detected: Value '%s' at 'roleSessionName' failed to satisfy constraint: Member must satisfy regular expression pattern: [\\w+=,.@-]*"
#define MSG_SESSION_FROM_SESSION \
	"Cannot call GetSessionToken with session credentials"
#define MSG_PACKED_POLICY \
	"Packed policy consumes %d%% of allotted space, please use smaller policy."

/* Web identities. */
#define MSG_MALFORMED_JWT "The ID Token provided is not a valid JWT."
#define MSG_MISSING_CLAIM "Missing a required claim: %s"
#define MSG_JWT_SIGNATURE "Token signature invalid"
#define MSG_JWT_EXPIRED "Token is expired"
#define MSG_UNKNOWN_ISSUER \
	"No OpenIDConnect provider found in your account for %s"
#define MSG_ISSUER_UNREACHABLE \
	"Couldn't retrieve verification key from your identity provider"
#define MSG_WRONG_AUDIENCE "Incorrect token audience"
#define MSG_UNTRUSTED_IDENTITY \
	"Not authorized to perform sts:AssumeRoleWithWebIdentity"

#endif
