/*
 * The regions that hold a global table, as its definition lists them.
 *
 * Each region has its own copy of the list, and merges the others' into it.
 * An entry only moves forward, so the copies agree whatever the order of the
 * reports.
 */
#ifndef DYNAMO_REGION_GROUP_H
#define DYNAMO_REGION_GROUP_H

#include "core/table/table.h"

typedef enum MemberStatus
{
	MEMBER_CREATING,
	MEMBER_ACTIVE,
	MEMBER_DELETING,
	MEMBER_FAILED,
	MEMBER_GONE /* stays listed, so that an old report cannot revive it */
} MemberStatus;

typedef struct Member
{
	const char *region;
	int64 incarnation; /* counts the times that the region was invited */
	int64 step;		   /* counts changes of status, since one can be refused */
	MemberStatus status;
	const char *source; /* the region that invited it */
	const char *reason; /* for the status, or NULL */
} Member;

typedef struct ReplicaGroup
{
	const char *id;		/* the same in every region */
	const char *region; /* ours */

	/* Identifies the replica in this database, and is never reused. */
	int64 local_id;

	List *members; /* of Member, ours included */
	bool draining; /* writes of a member that is gone have yet to apply */
} ReplicaGroup;

/* Returns a copy that the caller may change.  The table must be replicated. */
extern ReplicaGroup *group_of(const Table *table);

/* Returns a new group with this region as its only member. */
extern ReplicaGroup *group_found(const char *id, const char *region);

/*
 * Writes the group into a definition.  With no other member left and nothing
 * to drain, the table stops being global.
 */
extern void group_store(Json *definition, const ReplicaGroup *group);
extern void group_describe(Json *description, const Table *table);

/*
 * Returns whether the member exchanges writes with the others.  member may be
 * NULL.
 */
static inline bool
member_is_live(const Member *member)
{
	return member != NULL && member->status < MEMBER_FAILED;
}

/* Returns the live members in other regions. */
extern List *group_others(const ReplicaGroup *group);

extern Member *member_find(const List *members, const char *region);
extern void member_move(Member *member, MemberStatus status,
						const char *reason);

extern Json *members_to_json(const List *members);
extern List *members_from_json(const Json *json);

/* Takes the members that are newer in news.  Returns false if none was. */
extern bool group_merge(ReplicaGroup *group, const List *news);

/* Returns whether both lists have the same live replicas. */
extern bool members_agree(const List *a, const List *b);

#endif
