/* The rows of dynamo_internal.kinesis_destinations. */
#ifndef DYNAMO_KINESIS_DESTINATION_H
#define DYNAMO_KINESIS_DESTINATION_H

#include "core/table/table.h"
#include "features/auth/lockout.h"

typedef struct Destination
{
	const char *id; /* NULL if only the table's definition tells of it */
	const char *table_name;
	const char *stream_arn; /* the Kinesis stream's */
	const char *precision;	/* NULL if none was chosen */
	Oid role;
	int64 stream_id;  /* the private stream */
	int64 checkpoint; /* Kinesis has every record up to this ordinal */
	int failures;
	int64 retry_in; /* milliseconds */

	bool is_open;				/* new changes are still added to it */
	bool has_ended;				/* it is closed, and has sent everything */
	const char *broken_because; /* or NULL */
	const char *paused_because; /* or NULL */
	bool is_held;
} Destination;

/* What one attempt to send records came to. */
typedef struct KinesisOutcome
{
	int64 checkpoint;
	int oversized;	   /* records that were accepted without an image */
	bool progressed;   /* Kinesis accepted something new */
	const char *error; /* or NULL */
	int64 pause;	   /* milliseconds until the next attempt */
} KinesisOutcome;

/* Returns the table's latest destination, or NULL. */
extern Destination *destination_of(const Table *table);

/* Returns NULL if the row is locked or gone. */
extern Destination *destination_try_lock(const char *id);

/* Returns those that have records to send, unless the server is on hold. */
extern List *destinations_pending(void);
extern bool destinations_exist(void);

/* Takes the place of the table's earlier destination. */
extern void destination_insert(const Table *table,
							   const Destination *destination,
							   const Principals *principals);
extern void destination_set_precision(const Destination *destination);
extern void destination_disable(const Destination *destination);
extern void destination_delete(const Destination *destination);

/* Does nothing if the row is gone. */
extern void destination_record(const Destination *destination,
							   const KinesisOutcome *outcome);

/*
 * Deletes the current user's destinations of this name that are disabled, or
 * whose table is deleted.  Returns how many records they had yet to send, or
 * -1 if there is no such destination.
 */
extern int64 destinations_discard(const char *table_name);

#endif
