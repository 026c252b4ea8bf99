/*
 * Finds the records in a file of JSON.
 *
 * The file is a series of values.  An array holds records.  An object is one,
 * unless it has an array as a member, which no typed item does: then it is a
 * document, such as the output of a scan, and we walk down to its records.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/item/json_text.h"
#include "core/item/plain.h"
#include "core/util/exception.h"
#include "features/transfer/files/json_stream.h"
#include "features/transfer/files/records.h"

/*
 * The deepest nesting is: document, list of tables, table, list of facets,
 * facet, records.
 */
#define MAX_FRAMES 6
#define MAX_TABLES 2500

typedef enum Container
{
	/* Objects. */
	IN_DOCUMENT,
	IN_REQUEST_ITEMS,
	IN_MODEL_TABLE,
	IN_FACET,

	/* Arrays. */
	IN_MODEL_TABLES,
	IN_FACETS,
	IN_RECORDS,
	IN_SCAN_RECORDS,
	IN_MODEL_RECORDS
} Container;

typedef struct Frame
{
	Container container;
	bool started;
} Frame;

/* What we have learned so far about the current document. */
typedef struct Document
{
	bool known; /* its format is recognized */
	bool is_scan;
	bool has_more;
	int64 count; /* its Count member, or -1 */
	int64 items;
} Document;

/* The tables that a file names, as C strings. */
typedef struct JsonPreview
{
	List *names;
	List *model_names; /* of each of Workbench's tables in turn */
} JsonPreview;

typedef struct JsonReader
{
	RecordReader base;
	RecordSource source;
	MemoryContext memory;
	const char *target;
	bool plain;

	Frame frames[MAX_FRAMES];
	int depth;
	Document document;

	JsonPreview preview;
	bool is_previewing;
	const char *chosen; /* the table to import; NULL until the preview */
	int models_seen;
	bool is_wanted; /* we are inside the chosen table */
} JsonReader;

static bool next_record(RecordReader *base, FileRecord *record);

static bool
is_array(Container container)
{
	return container >= IN_MODEL_TABLES;
}

static void
enter(JsonReader *reader, Container container)
{
	json_stream_expect(reader->source.input, is_array(container) ? '[' : '{');
	Assert(reader->depth < MAX_FRAMES);
	reader->frames[reader->depth++] = (Frame){container};
}

static bool
has_name(const List *names, const char *name)
{
	for (int i = 0; i < list_length(names); i++)
	{
		if (strcmp(list_nth(names, i), name) == 0)
			return true;
	}
	return false;
}

static void
note_table(JsonReader *reader, const char *name, bool is_model)
{
	MemoryContext outer = MemoryContextSwitchTo(reader->memory);
	JsonPreview *preview = &reader->preview;

	if (!has_name(preview->names, name))
		preview->names = lappend(preview->names, pstrdup(name));
	if (is_model)
		preview->model_names = lappend(preview->model_names, pstrdup(name));
	MemoryContextSwitchTo(outer);

	if (Max(list_length(preview->names), list_length(preview->model_names)) >
		MAX_TABLES)
		input_error(reader->source.input, "the file has over %d tables",
					MAX_TABLES);
}

/*
 * Reads the whole file once to list its tables.  A table's name may follow its
 * items, and so may other tables.
 */
static void
make_preview(JsonReader *reader)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo preview",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	JsonReader previewer = {.source = reader->source,
							.memory = reader->memory,
							.is_previewing = true};
	FileRecord record;

	previewer.source.input = input_open(reader->source.store,
										reader->source.name, false);
	(void) next_record(&previewer.base, &record);
	reader->preview = previewer.preview;
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(memory);
}

static char *
join_names(const List *names)
{
	StringInfoData text;

	initStringInfo(&text);
	for (int i = 0; i < list_length(names); i++)
		appendStringInfo(&text, "%s%s", i > 0 ? ", " : "",
						 (const char *) list_nth(names, i));
	return exception_excerpt((Str){text.data, text.len});
}

static void
choose_table(JsonReader *reader)
{
	const Json *option = json_get(reader->source.options, "source_table");
	const char *name = option ? str_to_cstring(option->text) : reader->target;

	make_preview(reader);
	if (option == NULL && list_length(reader->preview.names) == 1)
		name = linitial(reader->preview.names);
	if (!has_name(reader->preview.names, name))
		input_error_hint(reader->source.input, "Choose one with source_table.",
						 "the file has no table \"%s\", but has: %s", name,
						 join_names(reader->preview.names));
	reader->chosen = MemoryContextStrdup(reader->memory, name);
}

static void
enter_batch_table(JsonReader *reader, const char *name)
{
	if (reader->is_previewing)
		note_table(reader, name, false);
	else if (reader->chosen == NULL)
		choose_table(reader);
	reader->is_wanted = reader->chosen && strcmp(name, reader->chosen) == 0;
	reader->document.known = true;
	enter(reader, IN_RECORDS);
}

static void
enter_model_table(JsonReader *reader)
{
	int position = reader->models_seen++;

	if (!reader->is_previewing && reader->chosen == NULL)
		choose_table(reader);
	reader->is_wanted = reader->chosen &&
						position < list_length(reader->preview.model_names) &&
						strcmp(list_nth(reader->preview.model_names, position),
							   reader->chosen) == 0;
	enter(reader, IN_MODEL_TABLE);
}

/* Enters an array of records that belong to no named table. */
static void
enter_records(JsonReader *reader, Container container)
{
	reader->is_wanted = !reader->is_previewing;
	enter(reader, container);
}

static void
visit_document_array(JsonReader *reader, const char *name)
{
	Input *input = reader->source.input;

	if (json_stream_looks_like(input, "[{\"PutRequest\"") ||
		json_stream_looks_like(input, "[{\"DeleteRequest\""))
		enter_batch_table(reader, name);
	else if (strcmp(name, "Items") == 0)
	{
		reader->document.known = reader->document.is_scan = true;
		enter_records(reader, IN_SCAN_RECORDS);
	}
	else if (strcmp(name, "DataModel") == 0)
	{
		reader->document.known = true;
		enter(reader, IN_MODEL_TABLES);
	}
	else if (json_stream_looks_like(input, "[]"))
	{
		/* An empty array may still be the table that the user wants. */
		if (reader->is_previewing)
			note_table(reader, name, false);
		(void) json_stream_take_value(input);
	}
	else
		input_error_hint(input, "For ordinary JSON, pass plain => true.",
						 "the array \"%s\" is of no known format",
						 exception_excerpt(str_from_cstring(name)));
}

static void
visit_document_member(JsonReader *reader, const char *name)
{
	Input *input = reader->source.input;
	Document *document = &reader->document;
	const Json *value;

	if (json_stream_next(input) == '[')
	{
		visit_document_array(reader, name);
		return;
	}
	if (strcmp(name, "RequestItems") == 0)
	{
		enter(reader, IN_REQUEST_ITEMS);
		return;
	}

	value = json_stream_read_value(input);
	if (strcmp(name, "Count") == 0 && value->kind == JSON_NUMBER)
		(void) json_to_integer(value, &document->count);
	if (strcmp(name, "LastEvaluatedKey") == 0 ||
		strcmp(name, "NextToken") == 0)
		document->has_more |= value->kind != JSON_NULL;
}

static void
visit_model_member(JsonReader *reader, Container container, const char *name)
{
	Input *input = reader->source.input;
	bool is_table = container == IN_MODEL_TABLE;
	bool is_null = json_stream_next(input) == 'n';
	const Json *value;

	if (!is_null && strcmp(name, "TableData") == 0)
		enter(reader, IN_MODEL_RECORDS);
	else if (!is_null && is_table && strcmp(name, "TableFacets") == 0)
		enter(reader, IN_FACETS);
	else
	{
		value = json_stream_read_value(input);
		if (reader->is_previewing && is_table && value->kind == JSON_STRING &&
			strcmp(name, "TableName") == 0)
			note_table(reader, str_to_cstring(value->text), true);
	}
}

static void
visit_member(JsonReader *reader, Container container)
{
	Input *input = reader->source.input;
	const Json *name = json_stream_read_value(input);

	if (name->kind != JSON_STRING)
		input_error(input, "malformed JSON: expected a name in quotes");
	json_stream_expect(input, ':');

	if (container == IN_DOCUMENT)
		visit_document_member(reader, str_to_cstring(name->text));
	else if (container == IN_REQUEST_ITEMS)
		enter_batch_table(reader, str_to_cstring(name->text));
	else
		visit_model_member(reader, container, str_to_cstring(name->text));
}

static void
leave(JsonReader *reader, Container container)
{
	Input *input = reader->source.input;
	const Document *document = &reader->document;

	(void) input_take(input, 1);
	reader->depth--;
	if (container == IN_MODEL_TABLE && reader->is_previewing &&
		list_length(reader->preview.model_names) != reader->models_seen)
		input_error(input, "a table of the model has no TableName");
	if (container != IN_DOCUMENT)
		return;

	if (!document->known)
		input_error_hint(input, "For ordinary JSON, pass plain => true.",
						 "the JSON that ends here is of no known format");
	if (document->is_scan && document->count >= 0 &&
		document->count != document->items)
		input_error(input,
					"Count is " INT64_FORMAT ", but Items has " INT64_FORMAT,
					document->count, document->items);
}

/* This and advance_at_top() return true if they have taken a record. */
static bool
advance_in_container(JsonReader *reader, FileRecord *record)
{
	Input *input = reader->source.input;
	Frame *frame = &reader->frames[reader->depth - 1];
	Container container = frame->container;

	if (json_stream_next(input) == (is_array(container) ? ']' : '}'))
	{
		leave(reader, container);
		return false;
	}
	if (frame->started)
		json_stream_expect(input, ',');
	frame->started = true;

	if (!is_array(container))
		visit_member(reader, container);
	else if (container == IN_MODEL_TABLES)
		enter_model_table(reader);
	else if (container == IN_FACETS)
		enter(reader, IN_FACET);
	else
	{
		(void) json_stream_next(input);
		record->line = input->line;
		record->was_stored = container == IN_SCAN_RECORDS;
		record->text = json_stream_take_value(input);
		reader->document.items += container == IN_SCAN_RECORDS;
		return reader->is_wanted;
	}
	return false;
}

static bool
advance_at_top(JsonReader *reader, FileRecord *record)
{
	Input *input = reader->source.input;
	bool documents = !reader->plain;

	*record = (FileRecord){.line = input->line};
	if (json_stream_next(input) == '[')
		enter_records(reader, IN_RECORDS);
	else if (!(documents &&
			   json_stream_looks_like(input, "{\"RequestItems\"")) &&
			 json_stream_take_line(input, documents, &record->text))
		return !reader->is_previewing;
	else
	{
		reader->document = (Document){.count = -1};
		enter(reader, IN_DOCUMENT);
	}
	return false;
}

static void
check_ending(const JsonReader *reader)
{
	const Json *options = reader->source.options;

	if (reader->document.has_more &&
		!json_get_bool(options, "allow_partial", false))
		input_error_hint(reader->source.input,
						 "Scan again without a limit, or pass allow_partial "
						 "=> true.",
						 "the scan is partial: it ends with a NextToken or a "
						 "LastEvaluatedKey");
	if (!reader->is_previewing && reader->chosen == NULL &&
		json_get(options, "source_table"))
		input_error(reader->source.input,
					"source_table was given, but the file names no tables");
}

static bool
next_record(RecordReader *base, FileRecord *record)
{
	JsonReader *reader = (JsonReader *) base;
	MemoryContext scratch = NULL;
	MemoryContext outer = CurrentMemoryContext;
	bool found = false;

	while (!found && (reader->depth > 0 ||
					  json_stream_next(reader->source.input) != EOF))
	{
		found = reader->depth > 0 ? advance_in_container(reader, record) :
									advance_at_top(reader, record);

		/*
		 * Much may be parsed before the next record, so free memory on the
		 * way.
		 */
		if (scratch != NULL)
			MemoryContextReset(scratch);
		else if (!found)
			MemoryContextSwitchTo(
				scratch = AllocSetContextCreate(outer, "dynamo document",
												ALLOCSET_SMALL_SIZES));
	}
	MemoryContextSwitchTo(outer);
	if (scratch != NULL)
		MemoryContextDelete(scratch);

	if (!found)
		check_ending(reader);
	return found;
}

static RecordWrite
decode_record(RecordReader *base, const Table *table, const FileRecord *record)
{
	const JsonReader *reader = (JsonReader *) base;
	const Json *json = json_read(record->text);

	if (reader->plain)
		return (RecordWrite){plain_to_typed(json)};
	if (reader->depth > 0 &&
		reader->frames[reader->depth - 1].container == IN_MODEL_RECORDS)
		record_repair_model_item(json);
	return record_unwrap(json, table);
}

RecordReader *
records_open_json(RecordSource source, const Table *table)
{
	JsonReader *reader = palloc(sizeof(JsonReader));

	*reader = (JsonReader){{next_record, decode_record},
						   source,
						   CurrentMemoryContext,
						   pstrdup(table->name),
						   json_get_bool(source.options, "plain", false)};
	return &reader->base;
}
