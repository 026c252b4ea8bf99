/*
 * The stamp of each item's last write, while another region may yet need it or
 * send an older one.  A version with no item is a tombstone.
 *
 * Whoever writes an item writes its version in the same transaction, so the
 * version's row is also a lock on the item, present or absent.
 */
#ifndef DYNAMO_REGION_VERSIONS_H
#define DYNAMO_REGION_VERSIONS_H

#include "datatype/timestamp.h"
#include "utils/jsonb.h"

#include "core/util/str.h"

typedef struct Version
{
	int64 stamp;
	const char *author; /* a region; the later name wins a tie */
} Version;

/* The versions of one replica. */
typedef struct Versions
{
	int64 replica;
	Oid relid;
	Oid index;
} Versions;

extern Versions versions_of(int64 replica);

/* A key is an item with just its key attributes. */
extern Str version_digest(const Jsonb *key);

/* For a local write, already made.  Its stamp beats the one it replaces. */
extern Version version_stamp(Versions versions, const Jsonb *key,
							 const char *region);

/* Compares with the version here, and if positive, has replaced it. */
extern int version_offer(Versions versions, const Jsonb *key, Version offered);

/* As of the latest commit. */
extern bool version_exists(Versions versions, const Jsonb *key);

/*
 * These two walk in order of digest, from just past *after.  They move that,
 * and make it NULL at the end, as it is for the start.
 */

/* As the active snapshot sees them.  False stops the walk. */
typedef bool (*VersionVisitor)(const Jsonb *key, Version version,
							   void *context);
extern void versions_read(Versions versions, const char **after,
						  VersionVisitor visit, void *context);

/* One step.  Returns the highest stamp that it removed, or 0. */
extern int64 versions_forget(Versions versions, const char **after,
							 int64 up_to, TimestampTz written_before);

#endif
