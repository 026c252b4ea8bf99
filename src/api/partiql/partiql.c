/* Turns a PartiQL statement on one item into a read or a write. */
#include "postgres.h"

#include "utils/memutils.h"

#include "api/authorize.h"
#include "api/feature.h"
#include "api/item/reply.h"
#include "api/item/suspend.h"
#include "api/partiql/index.h"
#include "api/partiql/partiql.h"
#include "core/item/stored.h"
#include "core/request/consistency.h"
#include "core/request/fields.h"

#define STATEMENT_MAX_CHARACTERS 8192

const Field partiql_fields[] = {
	{"Statement", FIELD_STRING, .required = true, .min = 1,
	 .max = STATEMENT_MAX_CHARACTERS},
	{"Parameters", FIELD_LIST, .min = 1, .element = ELEMENT(FIELD_VALUE)},
	OLD_ON_FAILURE_FIELD,
	{0},
};

static void
check_names(const Partiql *parsed)
{
	static const Field shape[] = {
		{"TableName", FIELD_TABLE},
		{"IndexName", FIELD_NAME},
		{0},
	};
	Json *names = json_new(JSON_OBJECT);

	json_put(names, "TableName", json_new_string(parsed->table));
	if (parsed->index.data != NULL)
		json_put(names, "IndexName", json_new_string(parsed->index));
	shape_validate(shape, names);
}

static const Partiql *
parse(const Json *request)
{
	return partiql_parse(json_get(request, "Statement")->text,
						 json_get(request, "Parameters"));
}

const Partiql *
partiql_compile(const Json *request)
{
	const Partiql *parsed = parse(request);

	check_names(parsed);
	if (parsed->verb == PARTIQL_SELECT)
		consistency_check_read(request);
	else
		consistency_require_leader("a statement that writes");
	return parsed;
}

static const Partiql *
abridge(const Partiql *whole)
{
	Partiql *abridged = palloc(sizeof(Partiql));

	*abridged = (Partiql){
		.verb = whole->verb,
		.table = str_copy(whole->table),
		.index = whole->index.data ? str_copy(whole->index) : whole->index,
		.returning = whole->returning ? pstrdup(whole->returning) : NULL,
		.size = whole->size,
	};
	return abridged;
}

void
partiql_compile_one_of_many(ItemStatement *statement)
{
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext tree_memory;

	/* The tree goes with the statement's memory, unless it proves small. */
	statement->memory = item_memory_new();
	MemoryContextSwitchTo(statement->memory);
	tree_memory = item_memory_new();
	MemoryContextSwitchTo(tree_memory);
	statement->parsed = partiql_compile(statement->request);
	MemoryContextSwitchTo(outer);

	statement->abridged = item_memory_is_large(tree_memory);
	if (statement->abridged)
	{
		statement->parsed = abridge(statement->parsed);
		MemoryContextDelete(tree_memory);
	}
	else
		MemoryContextSetParent(tree_memory, outer);
}

void
partiql_suspend(ItemStatement *statement)
{
	if (statement->write != NULL)
		write_suspend(statement->write);
	else
		MemoryContextReset(statement->memory);
}

/* The result may last only until the statement is suspended. */
static const Partiql *
whole_statement(const ItemStatement *statement)
{
	MemoryContext outer;
	const Partiql *whole;

	if (!statement->abridged)
		return statement->parsed;
	outer = MemoryContextSwitchTo(statement->memory);
	whole = parse(statement->request);
	MemoryContextSwitchTo(outer);
	return whole;
}

void
partiql_open(ItemStatement *statement)
{
	const Partiql *parsed = statement->parsed;

	statement->table = catalog_open(parsed->table,
									parsed->verb == PARTIQL_SELECT ?
										AccessShareLock :
										RowExclusiveLock);
}

/* Returns NULL unless the statement names exactly one item of the table. */
static const Value *
key_in_where(const Table *table, const Partiql *parsed)
{
	if (parsed->index.data != NULL)
	{
		(void) partiql_index_require(table, parsed->index);
		return NULL;
	}

	/* One item needs no order, but a bad ORDER BY is still refused. */
	if (parsed->order != NIL)
		(void) partiql_plan_keys(parsed, &table->key);
	return partiql_single_key(parsed->where, &table->key);
}

/* Such a read is a GetItem, so its WHERE may test nothing but the key. */
static const Value *
key_to_read(const ItemStatement *statement, const Partiql *parsed)
{
	const Value *key = key_in_where(statement->table, parsed);

	if (key == NULL ||
		!partiql_tests_only_key(parsed->where, &statement->table->key))
		validation_error(MSG_SELECT_NEEDS_KEY, statement->operation);
	return key;
}

static const Value *
key_to_write(const Table *table, const Partiql *parsed)
{
	const Value *key = key_in_where(table, parsed);

	if (parsed->verb == PARTIQL_EXISTS &&
		(key == NULL || partiql_tests_only_key(parsed->where, &table->key)))
		validation_error(MSG_EXISTS_NEEDS_CONDITION);
	if (key == NULL)
		validation_error(MSG_WHERE_NEEDS_KEY);
	return key;
}

static void
prepare_insert(Write *write, const Value *item)
{
	static const Failure duplicate = {EXC_DUPLICATE_ITEM, "DuplicateItem",
									  MSG_DUPLICATE_ITEM};
	const KeySchema *schema = &write->table->key;
	MemoryContext outer;

	for (int i = 0; i < schema->count; i++)
	{
		const Value *value = map_get(item, schema->attributes[i].name);

		if (value == NULL)
			validation_error(MSG_INSERT_NEEDS_KEY,
							 STR_ARG(schema->attributes[i].name));
		partiql_check_key_type(&schema->attributes[i], value);
	}
	item_check_size(item);
	write->given = item;
	write->failure = &duplicate;

	outer = MemoryContextSwitchTo(write->memory);
	write->new = stored_from_item(item);
	MemoryContextSwitchTo(outer);
}

static Intent
intent_of(const ItemStatement *statement)
{
	static const char *const actions[] = {
		[PARTIQL_SELECT] = "PartiQLSelect",
		[PARTIQL_EXISTS] = "ConditionCheckItem",
		[PARTIQL_INSERT] = "PartiQLInsert",
		[PARTIQL_UPDATE] = "PartiQLUpdate",
		[PARTIQL_DELETE] = "PartiQLDelete",
	};

	return (Intent){actions[statement->parsed->verb],
					statement->operation == op_execute_transaction.name ?
						statement->operation :
						NULL};
}

static void
prepare_read(const ItemStatement *statement, Read *read)
{
	const Partiql *parsed = whole_statement(statement);
	const Value *key = key_to_read(statement, parsed);
	Expressions expressions = {
		.projection = partiql_columns_projection(parsed)};

	read->key = key_from_request(statement->table, key);
	key_copy_values(&read->key);
	read->table = authorize_read(intent_of(statement), statement->table,
								 &read->key, expressions);
}

static void
set_expressions(Write *write, const Partiql *parsed)
{
	write->update = parsed->update;
	write->condition = partiql_write_condition(parsed, &write->table->key);
}

static void
compile_expressions(Write *write)
{
	set_expressions(write, parse(write->request));
}

static void
prepare_write(const ItemStatement *statement, Write *write)
{
	static const WriteKind kinds[] = {
		[PARTIQL_EXISTS] = WRITE_CHECK,
		[PARTIQL_INSERT] = WRITE_PUT,
		[PARTIQL_UPDATE] = WRITE_UPDATE,
		[PARTIQL_DELETE] = WRITE_DELETE,
	};
	const Partiql *parsed = whole_statement(statement);

	write->kind = kinds[parsed->verb];
	write->table = statement->table;
	write->request = statement->request;
	write->compile = compile_expressions;
	if (parsed->verb == PARTIQL_INSERT)
		prepare_insert(write, parsed->item);
	else
		write->given = key_to_write(statement->table, parsed);

	set_expressions(write, parsed);
	write->need_old = parsed->returning != NULL;
	write->old_on_failure =
		json_member_is(statement->request,
					   "ReturnValuesOnConditionCheckFailure", "ALL_OLD");
	write_bind(write);
	authorize_write(intent_of(statement), write,
					str_from_cstring(parsed->returning ? parsed->returning :
														 "NONE"));
}

void
partiql_prepare(ItemStatement *statement)
{
	if (statement->parsed->verb == PARTIQL_SELECT)
	{
		statement->read = palloc0(sizeof(Read));
		prepare_read(statement, statement->read);
	}
	else
	{
		statement->write = palloc0(sizeof(Write));
		statement->write->memory = statement->memory;
		prepare_write(statement, statement->write);
	}
}

static Json *
selected_item(const ItemStatement *statement)
{
	const Jsonb *item = item_expand(statement->read->item);

	if (item == NULL)
		return NULL;
	return json_new_stored(
		partiql_columns_apply(whole_statement(statement)->columns, item));
}

Json *
partiql_result(const ItemStatement *statement)
{
	const char *returning = statement->parsed->returning;
	MemoryContext outer = MemoryContextSwitchTo(statement->memory);
	Json *item = NULL;

	if (statement->read != NULL)
		item = selected_item(statement);
	else if (returning != NULL)
		item = reply_returned_values(statement->write,
									 str_from_cstring(returning));
	MemoryContextSwitchTo(outer);
	return reply_keep_item(item, outer);
}
