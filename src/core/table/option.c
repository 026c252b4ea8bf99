/* The list of table options. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/table/option.h"

#define MAX_OPTIONS 32

Field table_option_create_fields[MAX_OPTIONS + 1];
Field table_option_update_fields[MAX_OPTIONS + 1];
Field table_option_layout_fields[MAX_OPTIONS + 1];

static const TableOption *options[MAX_OPTIONS + 1];
static int option_count;

static void
include_in(Field *shape, const Field *fields)
{
	if (fields == NULL)
		return;
	while (shape->type != FIELD_END)
		shape++;
	*shape = (Field) INCLUDE(fields);
}

void
table_option_register(const TableOption *option)
{
	Assert(process_shared_preload_libraries_in_progress);
	if (option_count == MAX_OPTIONS)
		elog(ERROR, "too many table options");
	options[option_count++] = option;
	include_in(table_option_create_fields, option->create_fields);
	include_in(table_option_update_fields, option->update_fields);
	include_in(table_option_layout_fields, option->layout_fields);
}

const TableOption *const *
table_options(void)
{
	return options;
}

static bool
asks_for_change(const TableOption *option, const Json *request)
{
	Json *given = json_new(JSON_OBJECT);

	if (option->asks_for_change != NULL)
		return option->asks_for_change(request);
	if (option->update_fields != NULL)
		shape_copy(option->update_fields, given, request);
	return given->count > 0;
}

bool
table_options_ask_for_change(const Json *request)
{
	for (int i = 0; i < option_count; i++)
	{
		if (asks_for_change(options[i], request))
			return true;
	}
	return false;
}

void
table_options_prepare(TableChange *change)
{
	for (int i = 0; i < option_count; i++)
	{
		if (options[i]->prepare != NULL)
			options[i]->prepare(change);
	}
}

void
table_options_edit(TableChange *change)
{
	for (int i = 0; i < option_count; i++)
	{
		if (options[i]->edit != NULL)
			options[i]->edit(change);
	}
}

void
table_options_apply(TableChange *change)
{
	for (int i = 0; i < option_count; i++)
	{
		if (options[i]->apply != NULL)
			options[i]->apply(change);
	}
}

void
table_options_copy(Json *request, const Json *description, bool from_backup)
{
	for (int i = 0; i < option_count; i++)
	{
		if (options[i]->copy != NULL)
			options[i]->copy(request, description, from_backup);
	}
}
