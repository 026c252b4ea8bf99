/* This folder's settings, and what feature.c hands to the core. */
#ifndef DYNAMO_API_FEATURE_H
#define DYNAMO_API_FEATURE_H

#include "core/request/operation.h"
#include "core/table/option.h"

extern bool setting_volume_encrypted;

extern const Operation op_get_item;
extern const Operation op_put_item;
extern const Operation op_update_item;
extern const Operation op_query;
extern const Operation op_delete_item;
extern const Operation op_scan;
extern const Operation op_batch_get_item;
extern const Operation op_batch_write_item;
extern const Operation op_execute_statement;
extern const Operation op_batch_execute_statement;
extern const Operation op_execute_transaction;
extern const Operation op_transact_write_items;
extern const Operation op_transact_get_items;
extern const Operation op_create_table;
extern const Operation op_update_table;
extern const Operation op_delete_table;
extern const Operation op_describe_table;
extern const Operation op_list_tables;
extern const Operation op_describe_endpoints;
extern const Operation op_describe_limits;
extern const Operation op_tag_resource;
extern const Operation op_untag_resource;
extern const Operation op_list_tags_of_resource;

extern const TableOption billing_option;
extern const TableOption protection_option;
extern const TableOption table_class_option;
extern const TableOption encryption_option;
extern const TableOption tags_option;

#endif
