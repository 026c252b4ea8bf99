/* Which indexes a SELECT can read, and which of their attributes. */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "api/partiql/index.h"
#include "core/expr/partiql.h"
#include "core/messages/partiql.h"
#include "core/util/exception.h"
#include "api/query/unprojected.h"

const SecondaryIndex *
partiql_index_require(const Table *table, Str name)
{
	const SecondaryIndex *index = index_find(table, name);

	if (index == NULL)
		validation_error(MSG_SELECT_NO_SUCH_INDEX);
	if (partiql_key_is_too_wide(&index->key))
		validation_error(MSG_SELECT_MULTI_ATTRIBUTE);
	return index;
}

void
partiql_index_check_read(const SecondaryIndex *index,
						 const Projection *projection, bool consistent)
{
	if (index->kind == INDEX_LOCAL)
		return;
	if (consistent)
		validation_error(MSG_SELECT_CONSISTENT_GLOBAL);
	unprojected_check_projection(index, projection);
}
