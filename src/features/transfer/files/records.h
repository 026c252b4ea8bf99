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
	bool is_incremental; /* it is from an incremental export */
} RecordWrite;

typedef struct RecordReader RecordReader;

/* Each format puts this first in a struct of its own. */
struct RecordReader
{
	/*
	 * Returns false at the end of the file.  After an error, the reader cannot
	 * be used again.
	 */
	bool (*next)(RecordReader *reader, FileRecord *record);

	/* Decodes the latest record.  An error concerns that record alone. */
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

/* The reader keeps pointers into the source, but none into the table. */
extern RecordReader *records_open_json(RecordSource source,
									   const Table *table);
extern RecordReader *records_open_csv(RecordSource source, const Table *table);

/* Finds the write in one JSON record, whichever way it is wrapped. */
extern RecordWrite record_unwrap(const Json *record, const Table *table);

/*
 * Removes, in place, the doubled "M" that NoSQL Workbench puts around some
 * maps.
 */
extern void record_repair_model_item(const Json *item);

#endif
