/*
 * Streams, and the rows of dynamo_internal.streams.
 *
 * A stream is one period during which a table's StreamSpecification is
 * enabled.  It outlives the period and the table, until its records have been
 * trimmed.  Its records have the ordinals 1, 2, 3...  with no gaps, in commit
 * order.
 *
 * A table can also have a private stream, which feeds its Kinesis destination.
 * No user can name or read that one.
 */
#ifndef DYNAMO_STREAM_STREAM_H
#define DYNAMO_STREAM_STREAM_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "core/table/definition.h"
#include "core/util/str.h"

typedef enum ViewType
{
	VIEW_KEYS_ONLY = 0,
	VIEW_NEW_IMAGE = 1,
	VIEW_OLD_IMAGE = 2,
	VIEW_NEW_AND_OLD_IMAGES = VIEW_NEW_IMAGE | VIEW_OLD_IMAGE
} ViewType;

typedef enum StreamState
{
	STREAM_OPEN = 'o',
	STREAM_CLOSING = 'c', /* its last records are on their way to the log */
	STREAM_ENDED = 'e',
	STREAM_BROKEN = 'b' /* changes after its last record were lost */
} StreamState;

typedef struct Stream
{
	int64 id;  /* when it began, in microseconds since 1970 */
	Oid relid; /* InvalidOid once the table is deleted */
	const char *table_name;
	const char *table_id;
	Str key_names[2];
	int key_count;
	ViewType view;
	StreamState state;
	bool is_private;
	int64 trimmed; /* records up to this ordinal are gone */
	int64 last;	   /* the last ordinal, once it has ended or broken */

	/*
	 * The Citus journal, for as long as it may hold changes for this stream.
	 */
	Oid journal;

	/* What the table was like when it was deleted. */
	Oid last_owner;
	bool had_policies;
	const Json *last_definition; /* only what IAM policies need, or NULL */
} Stream;

static inline bool
stream_is_over(const Stream *stream)
{
	return stream->state == STREAM_ENDED || stream->state == STREAM_BROKEN;
}

/*
 * These see the latest commit at any isolation level, or in logical decoding
 * the state at the change being decoded.  They return NULL or NIL if there is
 * no such stream.  Lists have the oldest first.
 */
extern Stream *stream_find(int64 id);
extern List *streams_all(void);
extern List *streams_of(Oid relid);

/* A table has at most two open streams, of which one is private. */
extern List *streams_open_of(Oid relid);
extern Stream *stream_open_of(Oid relid, bool is_private);

/*
 * Returns the newest stream of the same table that is older, and is private if
 * this one is not, or the reverse.
 */
extern Stream *stream_counterpart(const Stream *stream);

/* These leave out private streams. */
extern Stream *stream_latest_of(Oid relid);
extern List *streams_named(const char *table_name);
extern List *streams_public(void);

/*
 * These raise ResourceNotFoundException if there is no such stream.
 * stream_open() also takes a table's name or ARN, and returns that table's
 * latest stream.
 */
extern Stream *stream_open_arn(Str arn);
extern Stream *stream_open(Str parameter);

extern char *stream_label(const Stream *stream);
extern char *stream_arn(const Stream *stream);

/*
 * Returns whether the parameter is the ARN of something within a table, as
 * opposed to a table's name or ARN.
 */
extern bool stream_is_arn(Str parameter);

/* Returns the stream's label, and sets *table_name. */
extern Str stream_arn_parse(Str arn, Str *table_name);

/*
 * Inserts the stream's row, and sets stream->id.  The caller keeps out other
 * changes to the table's streams.
 */
extern void stream_insert(Stream *stream);

/* assignments is the SQL that follows SET. */
extern void stream_update(const Stream *stream, const char *assignments);

extern const char *view_type_name(ViewType view);
extern ViewType view_type_from_name(Str name);

/* A sequence number is the stream's id followed by the record's ordinal. */
extern char *sequence_number(int64 stream_id, int64 ordinal);

/* Returns the ordinal.  Raises an error for a number from another stream. */
extern int64 sequence_number_parse(int64 stream_id, Str number);

#endif
