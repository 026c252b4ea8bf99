/*
 * DynamoDB's operations on items and tables, and the options of every table.
 */
#include "postgres.h"

#include "api/feature.h"
#include "core/feature.h"
#include "core/util/settings.h"

bool setting_volume_encrypted;

static void
init(void)
{
	setting_define_bool("dynamo.volume_encrypted",
						"Declares that the server's files are on "
						"encrypted volumes.",
						&setting_volume_encrypted, false, PGC_SIGHUP);
}

/* Operations are looked up in order, so the busiest come first. */
DEFINE_FEATURE(api) = {
	.init = init,
	.operations = OPERATIONS(
		&op_get_item, &op_put_item, &op_update_item, &op_query,
		&op_delete_item, &op_scan, &op_batch_get_item, &op_batch_write_item,
		&op_execute_statement, &op_batch_execute_statement,
		&op_execute_transaction, &op_transact_write_items,
		&op_transact_get_items, &op_create_table, &op_update_table,
		&op_delete_table, &op_describe_table, &op_list_tables,
		&op_describe_endpoints, &op_describe_limits, &op_tag_resource,
		&op_untag_resource, &op_list_tags_of_resource),
	.options = OPTIONS(&billing_option, &protection_option,
					   &table_class_option, &encryption_option, &tags_option),
};
