/* The list of operations, in which both front ends look them up. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "core/request/operation.h"
#include "core/request/refused.h"
#include "core/util/dialect.h"

static List *operations;

void
operation_register(const Operation *operation)
{
	Assert(process_shared_preload_libraries_in_progress);
	Assert(CurrentMemoryContext == TopMemoryContext);
	operations = lappend(operations, (Operation *) operation);
}

const Operation *
operation_find(Str name)
{
	const ListCell *cell;

	foreach(cell, operations)
	{
		const Operation *operation = lfirst(cell);

		if (str_is(name, operation->name))
			return operation;
	}
	refuse_operation(name);
}

void
operation_validate(const Operation *operation, const Json *request)
{
	current_dialect->older_wording = !operation->validation.newer_values;
	shape_validate_for(operation->shape, request, operation->name,
					   &operation->validation);
}
