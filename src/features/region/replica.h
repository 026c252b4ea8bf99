/*
 * This region's replica of a global table, and what it knows of the others.
 *
 * Only the regions worker reads and writes that state.  A stamp of 0 stands
 * for nothing yet.
 */
#ifndef DYNAMO_REGION_REPLICA_H
#define DYNAMO_REGION_REPLICA_H

#include "features/region/group.h"

typedef enum ResyncPhase
{
	FILL_DONE,
	FILL_DUE,
	FILL_ITEMS, /* those without a version, which only a new replica needs */
	FILL_VERSIONS
} ResyncPhase;

/* Another live replica.  replica.c stores the numbers, so all are int64. */
typedef struct Peer
{
	const char *region;
	int64 incarnation;

	/* Of the link: see link.h. */
	int64 our_epoch;
	int64 their_epoch; /* 0 until it has reported */
	int64 hears_us;	   /* it has quoted our_epoch */
	int64 reported_at; /* when we last sent it a report */

	/* From its reports: see report.c. */
	int64 joining;
	int64 drains;
	int64 promised;
	int64 applied;
	int64 sent_at;
	int64 echo;

	int64 fill;		  /* a ResyncPhase */
	Json *fill_after; /* a key or a digest, or NULL */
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

/* The names of the global tables. */
extern List *replica_names(void);

/* NULL unless there is a global table of that name. */
extern Replica *replica_open(const char *table_name, LOCKMODE lock);
extern Replica *replica_of(Table *table);
extern void replica_save(const Replica *replica);

/*
 * Takes a stronger lock, on the partitions too, and reads the table and its
 * group again.  Raises an error if it has left the group meanwhile.
 */
extern void replica_lock(Replica *replica, LOCKMODE lock);

/*
 * Under ShareUpdateExclusiveLock or more.  False if the table is then no
 * longer global.  It stays so, alone if need be, while it drains the writes
 * that a departed replica has left here: only versions can tell if those still
 * win.
 */
extern bool replica_store_group(Replica *replica);

/* Ends the draining, if it is done.  False if the table is no longer global.
 */
extern bool replica_finish_draining(Replica *replica);

/* The table stays, with no replicas.  The reason goes to the log. */
extern void replica_leave(Replica *replica, const char *reason);

/* For the rest of the transaction, with no row hidden by a policy. */
extern void replica_become_owner(const Replica *replica);

/* Makes the peers match the group and the links. */
extern void replica_match_peers(Replica *replica, const List *links);
extern Peer *replica_peer(const Replica *replica, const char *region);

/* Has it lately echoed one of our reports? */
extern bool peer_keeps_up(const Peer *peer);

/* For when one of the others may lack a write that we have. */
extern void replica_resync_all(Replica *replica);

/* Marks the region's replicas as gone. */
extern void replicas_part_with(const char *region);

/* Removes some of what former replicas have left.  True if there was any. */
extern bool replicas_clean_up(void);

#endif
