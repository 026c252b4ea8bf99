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

/*
 * Stores and returns the version of a local write that has just been made.
 * Its stamp is higher than the one that it replaces.
 */
extern Version version_stamp(Versions versions, const Jsonb *key,
							 const char *region);

/*
 * Compares the offered version with the stored one, as strcmp() would.  If the
 * result is positive, the offered version has been stored.
 */
extern int version_offer(Versions versions, const Jsonb *key, Version offered);

/* This sees the latest commit, whatever the snapshot. */
extern bool version_exists(Versions versions, const Jsonb *key);

/*
 * The next two functions walk in order of digest, from just past *after, which
 * they advance.  *after is NULL at the start, and again at the end.
 */

/*
 * Visits the versions that the active snapshot sees, until the visitor returns
 * false.
 */
typedef bool (*VersionVisitor)(const Jsonb *key, Version version,
							   void *context);
extern void versions_read(Versions versions, const char **after,
						  VersionVisitor visit, void *context);

/*
 * Removes one batch of versions.  Returns the highest stamp that it removed,
 * or 0.
 */
extern int64 versions_forget(Versions versions, const char **after,
							 int64 up_to, TimestampTz written_before);

#endif
