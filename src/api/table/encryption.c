/*
 * SSESpecification, in CreateTable, UpdateTable and descriptions.
 *
 * PostgreSQL does not encrypt its files, so a table may claim to be encrypted
 * only while the operator says that the volume under them is.
 */
#include "postgres.h"

#include "api/table/encryption.h"
#include "core/table/names.h"
#include "core/util/exception.h"
#include "core/util/settings.h"

/* In the definition, if encryption is on. */
#define KEY_ARN "KMSMasterKeyArn"

#define KEY_ID_MAX 2048

const Field encryption_members[] = {
	{"Enabled", FIELD_BOOL},
	{"SSEType", FIELD_ENUM, .choices = CHOICES("AES256", "KMS")},
	{"KMSMasterKeyId", FIELD_STRING, .max = KEY_ID_MAX},
	{0},
};

static Json *
key_arn(const Json *given)
{
	Str id = given ? given->text : STR("alias/aws/dynamodb");

	if (name_is_arn(id))
		return json_new_string(id);
	return json_new_cstring(
		psprintf("arn:aws:kms:%s:" ACCOUNT_ID ":%s%.*s", setting_region,
				 str_starts_with(id, STR("alias/")) ? "" : "key/",
				 STR_ARG(id)));
}

void
encryption_edit(Json *definition, const Json *request)
{
	const Json *wanted = json_get(request, "SSESpecification");
	const Json *key = json_get(wanted, "KMSMasterKeyId");
	bool enable = json_get_bool(wanted, "Enabled", false);

	if (wanted == NULL)
		return;
	if (!enable && (key != NULL || json_get(wanted, "SSEType") != NULL))
		invalid_parameter("%s can not be specified if Enabled is false",
						  key ? "KMSMasterKeyId" : "SSEType");
	if (json_member_is(wanted, "SSEType", "AES256"))
		invalid_parameter("SSEType AES256 is not supported");
	if (enable && !setting_volume_encrypted)
		validation_error("PostgreSQL does not encrypt its files. To enable "
						 "SSESpecification, put them on an encrypted volume "
						 "and turn on dynamo.volume_encrypted");
	json_set(definition, KEY_ARN, enable ? key_arn(key) : NULL);
}

bool
encryption_is_on(const Json *definition)
{
	return json_get(definition, KEY_ARN) != NULL;
}

void
encryption_describe(Json *description, const Json *definition)
{
	Json *encryption;

	if (!encryption_is_on(definition) || !setting_volume_encrypted)
		return;
	encryption = json_ensure(description, "SSEDescription", JSON_OBJECT);
	json_put(encryption, "Status", json_new_cstring("ENABLED"));
	json_put(encryption, "SSEType", json_new_cstring("KMS"));
	json_put(encryption, KEY_ARN, json_get(definition, KEY_ARN));
}
