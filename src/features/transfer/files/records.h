/* Reads the items of a file, in any of the formats that can be imported. */
#ifndef DYNAMO_TRANSFER_FILES_RECORDS_H
#define DYNAMO_TRANSFER_FILES_RECORDS_H

#include "core/table/table.h"
#include "features/transfer/files/input.h"

/* One item's part of a file.  It lasts until the next is read. */
typedef struct FileRecord
{
	Str text;
	int64 line;
	bool was_stored; /* a table held the item, whatever its index keys */
} FileRecord;

/* What a record asks for, in typed JSON that is not yet checked. */
typedef struct RecordWrite
{
	const Json *item; /* or the key to delete */
	bool deletes;
	bool is_incremental; /* it is from such an export */
} RecordWrite;

typedef struct RecordReader RecordReader;

/* Each format puts this first in a struct of its own. */
struct RecordReader
{
	/* False at the end.  After an error, the rest cannot be trusted. */
	bool (*next)(RecordReader *reader, FileRecord *record);

	/* Of the latest record.  An error concerns that record alone. */
	RecordWrite (*decode)(RecordReader *reader, const Table *table,
						  const FileRecord *record);

	/* Text before the records that their meaning depends on, if any. */
	Str header;
};

/* Where the input came from, and the options of dynamo_import(). */
typedef struct RecordSource
{
	const Store *store;
	const char *name;
	Input *input;
	const Json *options;
} RecordSource;

/* These keep the source, but not the table. */
extern RecordReader *records_open_json(RecordSource source,
									   const Table *table);
extern RecordReader *records_open_csv(RecordSource source, const Table *table);

/* One record of JSON, whichever way it is wrapped. */
extern RecordWrite record_unwrap(const Json *record, const Table *table);

/* Undoes a fault of NoSQL Workbench, in place. */
extern void record_mend_model_item(const Json *item);

#endif
