/* Samples a distributed table, for its estimated size. */
#ifndef DYNAMO_CITUS_ESTIMATE_H
#define DYNAMO_CITUS_ESTIMATE_H

#include "core/table/distribution.h"

extern ShardSample shards_sample(const Table *table, int64 max_bytes,
								 RowVisitor visit, void *context);
extern const char *shards_size_sql(void);

#endif
