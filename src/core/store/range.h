/* Reads items in key order, as the current user or as the owner. */
#ifndef DYNAMO_STORE_RANGE_H
#define DYNAMO_STORE_RANGE_H

#include "utils/array.h"
#include "utils/snapshot.h"

#include "core/table/table.h"

/* The ids of a table's sources.  Two roles' reads share no plan. */
enum
{
	SOURCE_TABLE,
	SOURCE_TABLE_AS_OWNER,
	SOURCE_FIRST_INDEX
};

/* Rows that a btree orders by the column pk and then, perhaps, a sort key. */
typedef struct RowSource
{
	int id;
	Oid relid;
	const char *relation;	  /* SQL */
	const char *sort_key;	  /* SQL, or NULL */
	bool sparse;			  /* leave out rows whose sort key is NULL */
	bool derived;			  /* not the table: read it as the owner */
	const char *index_suffix; /* names the btree; NULL for the primary key */
	Oid partition_type;
	Oid sort_type;
} RowSource;

typedef enum BoundKind
{
	BOUND_NONE,
	BOUND_INCLUSIVE,
	BOUND_EXCLUSIVE
} BoundKind;

typedef struct Bound
{
	BoundKind kind;
	Datum value;
} Bound;

/* A row's place in its source. */
typedef struct Position
{
	Datum partition;
	Datum sort;
} Position;

typedef struct RowRange
{
	/* For a Query: one partition key, between two sort keys. */
	bool keyed;
	Datum partition;
	Bound lower;
	Bound upper;
	bool backward;

	/* For a Scan: one of total_segments, unless that is 0. */
	int segment;
	int total_segments;

	/* For a Scan: only these partition keys, unless this is NULL. */
	const ArrayType *partitions;

	/* Where the last page ended, or NULL.  It must lie inside the range. */
	const Position *after;

	/* How many rows the visitor will take at most, or 0.  Only a hint. */
	int64 expected;

	/*
	 * A registered snapshot to read with, or InvalidSnapshot for a fresh one.
	 */
	Snapshot snapshot;
} RowRange;

/*
 * Receives a copy of the item in the caller's memory, which it may pfree().
 * Returns false to stop.
 */
typedef bool (*ItemVisitor)(const Jsonb *item, void *context);

extern RowSource storage_table_source(const Table *table);

extern void storage_read_range(Table *table, const RowSource *source,
							   const RowRange *range, ItemVisitor visit,
							   void *context);

/* What one statement reads of a range: all of it, unless max_rows is set. */
typedef struct RangeChunk
{
	const RowSource *source;
	int64 max_rows;
	const Position *until;
	ItemVisitor visit; /* NULL to read only the keys */
	void *context;

	int64 rows;
	int64 bytes;
	const Position *end; /* its last row, if it has max_rows */
	bool stopped;
} RangeChunk;

/* Runs one statement, for the code that reads a range in several. */
extern void storage_read_chunk(Table *table, const RowRange *range,
							   RangeChunk *chunk);

/* Checks the privilege to read, where no read of the table itself will. */
extern void storage_require_select(const Table *table);

#endif
