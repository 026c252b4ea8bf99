/* DynamoDB's texts for signatures, keys and policies. */
#ifndef DYNAMO_MESSAGES_ACCESS_H
#define DYNAMO_MESSAGES_ACCESS_H

/* Signatures. */
#define MSG_NO_SIGNATURE "Request is missing Authentication Token"
#define MSG_SIGNATURE_PART_MISSING \
	"Authorization header requires '%s' parameter."
#define MSG_DATE_MISSING \
	"Authorization header requires existence of either a 'X-Amz-Date' or a " \
	"'Date' header."
#define MSG_BAD_DATE "Date must be in ISO-8601 'basic format'."
#define MSG_SIGNATURE_EXPIRED \
	"Signature expired: %s is now earlier than %s (%s - %d min.)"
#define MSG_SIGNATURE_EARLY \
	"Signature not yet current: %s is still later than %s (%s + %d min.)"
#define MSG_BAD_CREDENTIAL \
	"Credential must have exactly 5 slash-delimited elements, e.g. " \
	"keyid/date/region/service/term"
#define MSG_SCOPE_DATE \
	"Date in Credential scope does not match YYYYMMDD from ISO-8601 version " \
	"of date from HTTP"
#define MSG_SCOPE_SERVICE \
	"Credential should be scoped to correct service: '%s'."
#define MSG_SCOPE_TERMINATOR \
	"Credential should be scoped with a valid terminator: 'aws4_request'."
#define MSG_SCOPE_REGION "Credential should be scoped to a valid region."
#define MSG_WRONG_SIGNATURE \
	"The request signature we calculated does not match the signature you " \
	"provided. Check your AWS Secret Access Key and signing method. Consult " \
	"the service documentation for details."

/* Keys and policies. */
#define MSG_UNKNOWN_KEY \
	"The security token included in the request is invalid."
#define MSG_NOT_AUTHORIZED \
	"User: %s is not authorized to perform: dynamodb:%s on resource: %s %s"
#define MSG_NO_POLICY_ALLOWS \
	"because no %s policy allows the dynamodb:%s action"
#define MSG_EXPLICIT_DENY "with an explicit deny in %s policy"

/* Resource policies.  The first two are followed by the resource's ARN. */
#define MSG_NO_RESOURCE_POLICY \
	"Resource-based policy not found for the provided ResourceArn: "
#define MSG_WRONG_POLICY_REVISION \
	"Resource-based policy with the expected revision id not found for the " \
	"provided ResourceArn: "
#define MSG_INVALID_RESOURCE_POLICY \
	"One or more parameter values were invalid: %s"
#define MSG_POLICY_LOCKS_OUT \
	"The new resource policy will not allow you to update the resource " \
	"policy in the future."

#endif
