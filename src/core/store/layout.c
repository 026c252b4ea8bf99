/* Which columns of a partition hold its items, cached in its rd_amcache. */
#include "postgres.h"

#include "catalog/partition.h"
#include "parser/parse_relation.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "core/store/layout.h"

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
