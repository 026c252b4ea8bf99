/*
 * The table option SSESpecification.
 *
 * PostgreSQL does not encrypt its files, so a table may claim to be encrypted
 * only while the operator says that the volume under them is.
 */
#include "postgres.h"

#include "api/feature.h"
#include "core/messages/tables.h"
#include "core/request/table_name.h"
#include "core/store/estimate.h"
#include "core/util/exception.h"
#include "core/util/settings.h"

/* The definition has this member if encryption is on. */
#define KEY_ARN "KMSMasterKeyArn"

#define KEY_ID_MAX 2048

static const Field members[] = {
	{"Enabled", FIELD_BOOL},
	{"SSEType", FIELD_ENUM, .choices = CHOICES("AES256", "KMS")},
	{"KMSMasterKeyId", FIELD_STRING, .max = KEY_ID_MAX},
	{0},
};

static const Field fields[] = {
	{"SSESpecification", FIELD_STRUCT, .members = members},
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

static void
set_encryption(Json *definition, const Json *request)
{
	const Json *wanted = json_get(request, "SSESpecification");
	const Json *key = json_get(wanted, "KMSMasterKeyId");
	bool enable = json_get_bool(wanted, "Enabled", false);

	if (wanted == NULL)
		return;
	if (!enable && (key != NULL || json_get(wanted, "SSEType") != NULL))
		validation_error(MSG_SSE_MEMBER_WHEN_DISABLED,
						 key ? "KMSMasterKeyId" : "SSEType");
	if (json_member_is(wanted, "SSEType", "AES256"))
		validation_error(MSG_SSE_AES256);
	if (enable && !setting_volume_encrypted)
		validation_error("PostgreSQL does not encrypt its files. To enable "
						 "SSESpecification, put them on an encrypted volume "
						 "and turn on dynamo.volume_encrypted");
	json_set(definition, KEY_ARN, enable ? key_arn(key) : NULL);
}

static void
edit(TableChange *change)
{
	set_encryption(change->definition, change->request);
}

static bool
encryption_is_on(const Json *definition)
{
	return json_get(definition, KEY_ARN) != NULL;
}

static void
describe(Json *description, const Table *table, const TableEstimate *estimate)
{
	const Json *definition = table->definition;
	Json *encryption;

	if (!encryption_is_on(definition) || !setting_volume_encrypted)
		return;
	encryption = json_ensure(description, "SSEDescription", JSON_OBJECT);
	json_put(encryption, "Status", json_new_cstring("ENABLED"));
	json_put(encryption, "SSEType", json_new_cstring("KMS"));
	json_put(encryption, KEY_ARN, json_get(definition, KEY_ARN));
}

/*
 * Copies the key only from a backup: another server's key means nothing here.
 */
static void
copy(Json *request, const Json *description, bool from_backup)
{
	Json *key = json_get(json_get(description, "SSEDescription"), KEY_ARN);

	if (key != NULL && from_backup)
		json_put(json_put(request, "SSESpecification",
						  json_object_with("Enabled", json_new_bool(true))),
				 "KMSMasterKeyId", key);
}

/*
 * Replicas share only whether encryption is on.  Each region has its own key.
 */
static Json *
read_shared(const Json *definition)
{
	return json_object_with("SSESpecification",
							json_object_with("Enabled",
											 json_new_bool(encryption_is_on(
												 definition))));
}

static const Field shared_fields[] = {
	{"SSESpecification", FIELD_STRUCT,
	 .members = MEMBERS({"Enabled", FIELD_BOOL})},
	{0},
};

static const ReplicatedSetting replicated = {
	.name = "Encryption",
	.shape = shared_fields,
	.read = read_shared,
	.edit = set_encryption,
};

const TableOption encryption_option = {
	.create_fields = fields,
	.update_fields = fields,
	.edit = edit,
	.describe = describe,
	.copy = copy,
	.described_as = "SSEDescription",
	.replicated = &replicated,
};
