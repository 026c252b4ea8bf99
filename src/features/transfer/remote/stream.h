/*
 * Follows a remote table's stream from the present moment.  Each item's
 * changes come in order.  A known gap is an error, and a possible one is
 * reported.
 */
#ifndef DYNAMO_TRANSFER_REMOTE_STREAM_H
#define DYNAMO_TRANSFER_REMOTE_STREAM_H

#include "core/item/json.h"
#include "features/remote/remote.h"

/* Records' times are rounded down to this. */
#define RECORD_TIME_STEP_MS 1000

typedef struct RemoteChange
{
	const Json *item; /* typed; just the key if it deletes */
	bool deletes;
	int64 time; /* as wall_clock(), or 0 if unknown */
} RemoteChange;

typedef struct RemoteStream
{
	const Remote *remote;
	Json *arn;
	Json *state; /* starts as an empty object, and may be saved */

	/*
	 * This is called for each change, in memory that lasts for the change's
	 * page.
	 */
	void (*visit)(const RemoteChange *change, void *context);
	void *context;
} RemoteStream;

typedef struct RemoteStreamStatus
{
	int shards;		  /* yet to be read to their end */
	int64 synced_to;  /* changes seem to be read up to this time */
	int64 enabled_at; /* it was still enabled at this time */
	bool has_more;	  /* the next round should follow at once */
	bool is_settled;  /* only open shards are left to read */
	bool is_disabled; /* or is being disabled */
	bool has_ended;	  /* it was disabled, and has been read to its end */
	const char *gap;  /* why changes may have been missed, or NULL */
} RemoteStreamStatus;

/*
 * Fixes the starting point, unless that is done.  Returns false while the
 * stream is being enabled.
 */
extern bool remote_stream_begin(const RemoteStream *stream);

/*
 * Reads a page or more of each shard whose parent is finished.  No request
 * outlasts the call.  New shards are looked for every listing_ms, or sooner
 * when some are expected.
 */
extern RemoteStreamStatus remote_stream_round(const RemoteStream *stream,
											  int listing_ms);

#endif
