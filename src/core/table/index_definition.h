/* The secondary indexes of a table, as its definition gives them. */
#ifndef DYNAMO_TABLE_INDEX_DEFINITION_H
#define DYNAMO_TABLE_INDEX_DEFINITION_H

#include "core/table/table.h"

#define MAX_LOCAL_INDEXES 5
#define MAX_GLOBAL_INDEXES 20
#define MAX_INDEXES (MAX_LOCAL_INDEXES + MAX_GLOBAL_INDEXES)

/* The members of a definition, and of a description, that list them. */
#define LOCAL_INDEXES "LocalSecondaryIndexes"
#define GLOBAL_INDEXES "GlobalSecondaryIndexes"

/*
 * An index's relation has its id in its name.  Where a restore had to change
 * the id, this member of the definition maps the new one to the old.
 */
#define INDEX_NAME_IDS "IndexNameIds"

typedef enum IndexKind
{
	INDEX_LOCAL,  /* a btree on the table */
	INDEX_GLOBAL, /* a relation of its own, fed by the queue */

	/* Not for users: the size of each item collection, fed by the queue. */
	INDEX_COLLECTIONS
} IndexKind;

struct SecondaryIndex
{
	IndexKind kind;
	const char *name;
	int64 id;	/* unique in the database */
	int number; /* in this Table, up to MAX_INDEXES */
	const Json *definition;

	KeySchema key;
	bool projects_all;
	List *projected; /* of Str *, keys included, unless it projects all */
	bool backfilling;
	bool seen_complete; /* belongs to features/index/read.c */

	/* In dynamo_internal, or for a local index, beside the table. */
	const char *suffix;	  /* for derived_name() */
	const char *relation; /* qualified and quoted */
};

static inline const char *
index_list_name(const SecondaryIndex *index)
{
	return index->kind == INDEX_LOCAL ? LOCAL_INDEXES : GLOBAL_INDEXES;
}

/* Fills in the Table's indexes from its definition. */
extern void indexes_load(Table *table);

/* The number in the name of the relation of the index with this id. */
extern int64 index_name_id(const Json *definition, int64 id);

/* These return NULL if there is no such index. */
extern const SecondaryIndex *index_find(const Table *table, Str name);
extern const SecondaryIndex *index_find_queued(const Table *table, int64 id);

/* Raises ResourceNotFoundException instead. */
extern const SecondaryIndex *index_require(const Table *table, Str name);
extern NORETURN void index_not_found(Str name);

/* An index's element in a definition that is being changed. */
extern Json *index_find_definition(const Json *definition, const char *list,
								   Str name);

extern bool index_projects(const SecondaryIndex *index, Str attribute);

/* Of an index with a relation of its own.  InvalidOid if that is missing. */
extern Oid index_relid(const Table *table, const SecondaryIndex *index);

/* False while a restore has yet to give that relation its primary key. */
extern bool index_is_complete(const Table *table, const SecondaryIndex *index);

#endif
