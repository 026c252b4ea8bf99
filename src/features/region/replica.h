/*
 * This region's replica of a global table, and what it knows of the others.
 *
 * Only the regions task writes that state.  A stamp of 0 means that there is
 * none yet.
 */
#ifndef DYNAMO_REGION_REPLICA_H
#define DYNAMO_REGION_REPLICA_H

#include "features/region/group.h"

typedef enum ResyncPhase
{
	RESYNC_DONE,
	RESYNC_DUE,

	/* Sending the items without a version, which only a new replica needs. */
	RESYNC_ITEMS,

	RESYNC_VERSIONS
} ResyncPhase;

/*
 * Another live replica.  The numbers and flags are all int64, since replica.c
 * stores them through one table of offsets.
 */
typedef struct Peer
{
	const char *region;
	int64 incarnation;

	/* These describe the link: see link.h. */
	int64 our_epoch;
	int64 their_epoch; /* 0 until it has reported */
	int64 hears_us;	   /* it has quoted our_epoch */
	int64 reported_at; /* when we last sent it a report */

	/* These come from the peer's reports: see report.c. */
	int64 joining;
	int64 drains;
	int64 watermark;
	int64 applied;
	int64 sent_at;
	int64 echo;

	int64 resync;		/* a ResyncPhase */
	Json *resync_after; /* the last key or digest sent, or NULL */
	int64 conflicts;
} Peer;

typedef struct Replica
{
	Table *table;
	ReplicaGroup *group;
	List *peers;

	int64 applied;	 /* we have every region's writes up to this stamp */
	int64 forgotten; /* the highest stamp whose version we have removed */
	int64 swept_at;
	const char *sweep_after;

	Json *settings; /* belongs to sync.c */
} Replica;

/* Returns the names of the global tables. */
extern List *replica_names(void);

/* These return NULL unless the table exists and is global. */
extern Replica *replica_open(const char *table_name, LOCKMODE lock);
extern Replica *replica_of(Table *table);
extern void replica_save(const Replica *replica);

/*
 * Takes a stronger lock, on the partitions too, and reads the table and its
 * group again.  Raises an error if the table has left the group meanwhile.
 */
extern void replica_lock(Replica *replica, LOCKMODE lock);

/*
 * Stores the group in the table's definition.  The caller holds
 * ShareUpdateExclusiveLock or more.  Returns false if the table is then no
 * longer global.  A table stays global, alone if need be, while it drains the
 * writes that a departed replica has left here: only versions can tell whether
 * those writes still win.
 */
extern bool replica_store_group(Replica *replica);

/*
 * Ends the draining, if no writes are left.  Returns false if the table is no
 * longer global.
 */
extern bool replica_finish_draining(Replica *replica);

/* Takes the table out of its group, but keeps it.  The reason is logged. */
extern void replica_leave(Replica *replica, const char *reason);

/*
 * Becomes the table's owner for the rest of the transaction, exempt from FORCE
 * ROW LEVEL SECURITY.
 */
extern void replica_become_owner(const Replica *replica);

/* Makes the peers match the group and the links. */
extern void replica_match_peers(Replica *replica, const List *links);
extern Peer *replica_peer(const Replica *replica, const char *region);

/* Returns whether the peer has recently echoed one of our reports. */
extern bool peer_keeps_up(const Peer *peer);

/*
 * Schedules a resync of every peer.  Call this when one of them may lack a
 * write that we have.
 */
extern void replica_resync_all(Replica *replica);

/* Marks the region's replicas as gone. */
extern void replicas_part_with(const char *region);

/*
 * Removes some of the rows that former replicas have left.  Returns true if
 * there were any.
 */
extern bool replicas_clean_up(void);

#endif
