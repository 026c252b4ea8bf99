/*
 * The regions that hold a global table, as its definition lists them.
 *
 * Each region has its own copy of the list, and merges the others' into it.
 * An entry only moves forward, so the copies agree whatever the order of news.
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
	MEMBER_GONE /* stays listed, so that old news cannot bring it back */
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
	int64 local_id;		/* in this database, for ever */
	List *members;		/* of Member, ours included */
	bool draining;		/* writes of a member that is gone have yet to apply */
} ReplicaGroup;

/* A copy to change.  The table must be replicated. */
extern ReplicaGroup *group_of(const Table *table);

/* With this region as the only member. */
extern ReplicaGroup *group_found(const char *id, const char *region);

/* With no other member left and nothing to drain, the table is not global. */
extern void group_store(Json *definition, const ReplicaGroup *group);
extern void group_describe(Json *description, const Table *table);

/* Does it exchange writes with the rest?  False for NULL. */
static inline bool
member_is_live(const Member *member)
{
	return member != NULL && member->status < MEMBER_FAILED;
}

/* The live members in other regions. */
extern List *group_others(const ReplicaGroup *group);

extern Member *member_find(const List *members, const char *region);
extern void member_move(Member *member, MemberStatus status,
						const char *reason);

extern Json *members_to_json(const List *members);
extern List *members_from_json(const Json *json);

/* Takes whatever is newer in news.  False if there was nothing. */
extern bool group_merge(ReplicaGroup *group, const List *news);

/* Do both list the same live replicas? */
extern bool members_agree(const List *a, const List *b);

#endif
