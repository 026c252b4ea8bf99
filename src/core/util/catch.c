/* Work whose failure is reported, while the request goes on. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "core/task/session.h"
#include "core/util/catch.h"
#include "core/util/exception.h"

ErrorData *
catch_refusal(void (*work)(void *context), void *context)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	PG_TRY();
	{
		work(context);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;

	if (error != NULL &&
		(error_is_internal(error) || error_is_contention(error)))
		ReThrowError(error);
	return error;
}
