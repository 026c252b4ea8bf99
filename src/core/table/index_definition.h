/* The secondary indexes of a table, as its definition gives them. */
#ifndef DYNAMO_TABLE_INDEX_DEFINITION_H
#define DYNAMO_TABLE_INDEX_DEFINITION_H

#include "core/table/table.h"

#define MAX_LOCAL_INDEXES 5
#define MAX_GLOBAL_INDEXES 20
#define MAX_INDEXES (MAX_LOCAL_INDEXES + MAX_GLOBAL_INDEXES)

/* These members of a definition, and of a description, list the indexes. */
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

	/*
	 * An internal index with the size of each item collection, fed by the
	 * queue.
	 */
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

	/* A local index is beside the table, and the others in dynamo_internal. */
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

/* Returns the number in the relation name of the index with this id. */
extern int64 index_name_id(const Json *definition, int64 id);

/* These return NULL if there is no such index. */
extern const SecondaryIndex *index_find(const Table *table, Str name);
extern const SecondaryIndex *index_find_queued(const Table *table, int64 id);

/* These raise ResourceNotFoundException for a missing index. */
extern const SecondaryIndex *index_require(const Table *table, Str name);
extern NORETURN void index_not_found(Str name);

/* Returns an index's element in a definition, or NULL if there is none. */
extern Json *index_find_definition(const Json *definition, const char *list,
								   Str name);

extern bool index_projects(const SecondaryIndex *index, Str attribute);

/* Returns the relation of a queued index, or InvalidOid if it is missing. */
extern Oid index_relid(const Table *table, const SecondaryIndex *index);

/*
 * Returns false until a restore has given the index's relation a primary key.
 */
extern bool index_is_complete(const Table *table, const SecondaryIndex *index);

#endif
