/* Which columns of a partition hold its items, cached in its rd_amcache. */
#include "postgres.h"

#include "catalog/partition.h"
#include "parser/parse_relation.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "core/store/layout.h"

/* A type modifier or a generated column would make SQL change a value. */
static bool
is_bare(Relation partition, Layout layout)
{
	TupleDesc columns = RelationGetDescr(partition);

	for (int number = 1; number <= columns->natts; number++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, number - 1);

		if (!column->attisdropped &&
			(column->atttypmod != -1 || column->attgenerated ||
			 (number != layout.pk && number != layout.sk &&
			  number != layout.item)))
			return false;
	}
	return layout.pk != InvalidAttrNumber &&
		   layout.item != InvalidAttrNumber &&
		   partition->rd_rel->relchecks == 0;
}

Layout
layout_of(Relation partition)
{
	Layout layout;

	if (partition->rd_amcache != NULL)
		return *(Layout *) partition->rd_amcache;

	layout = (Layout){
		.pk = attnameAttNum(partition, "pk", false),
		.sk = attnameAttNum(partition, "sk", false),
		.item = attnameAttNum(partition, "item", false),
	};
	layout.is_bare = is_bare(partition, layout);
	if (partition->rd_rel->relispartition)
		layout.parent = get_partition_parent(RelationGetRelid(partition),
											 true);

	partition->rd_amcache = MemoryContextAlloc(CacheMemoryContext,
											   sizeof(Layout));
	*(Layout *) partition->rd_amcache = layout;
	return layout;
}

void
layout_set_journal(Relation partition, Oid journal)
{
	if (partition->rd_amcache != NULL)
		((Layout *) partition->rd_amcache)->journal = journal;
}
