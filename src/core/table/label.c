/* The copy of a table's definition that its relation carries. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "commands/seclabel.h"
#include "utils/fmgrprotos.h"

#include "core/table/definition.h"
#include "core/table/label.h"
#include "core/util/format.h"

void
label_write(const Table *table)
{
	Json *label = definition_copy(table);
	const Json *tags = json_get(label, "Tags");
	ObjectAddress relation;
	Jsonb *stored;

	if (tags != NULL)
		json_set(label, TAGS_LEFT_OUT,
				 tags->count > 0 ? json_new_bool(true) : NULL);
	json_set(label, "Tags", NULL);
	json_set(label, REPLICAS, NULL);
	json_set(label, "GlobalTable", NULL);
	json_put(label, "TableName", json_new_cstring(table->name));
	json_put(label, "Format", json_new_integer(FORMAT_VERSION));
	stored = json_to_jsonb(label);

	ObjectAddressSet(relation, RelationRelationId, table->relid);
	SetSecurityLabel(&relation, LABEL_PROVIDER,
					 JsonbToCString(NULL, &stored->root,
									(int) VARSIZE(stored)));
	CommandCounterIncrement();
}

Json *
label_parse(const char *label, char **table_name)
{
	Json *definition = json_from_jsonb(
		DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(label))));
	bool is_object = definition->kind == JSON_OBJECT;
	const Json *name = is_object ? json_get(definition, "TableName") : NULL;
	const Json *format = is_object ? json_get(definition, "Format") : NULL;
	int64 version;

	if (name == NULL || name->kind != JSON_STRING || format == NULL ||
		format->kind != JSON_NUMBER || !json_to_integer(format, &version))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the label is not the definition of a DynamoDB table"));
	if (version > FORMAT_VERSION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the dump has stored format %lld, which is newer than "
					   "this version of dynamo",
					   (long long) version),
				errhint("Install a later version, and restore the dump into a "
						"new database."));

	*table_name = str_to_cstring(name->text);
	json_set(definition, "TableName", NULL);
	json_set(definition, "Format", NULL);
	return definition;
}
