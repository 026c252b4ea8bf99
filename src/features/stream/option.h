/* StreamSpecification, in CreateTable, UpdateTable and descriptions. */
#ifndef DYNAMO_STREAM_OPTION_H
#define DYNAMO_STREAM_OPTION_H

#include "core/request/shape.h"
#include "core/table/table.h"

extern const Field stream_specification_members[];

#define STREAM_SPECIFICATION_FIELD \
	{ \
		"StreamSpecification", FIELD_STRUCT, \
			.members = stream_specification_members \
	}

/*
 * Each does nothing for a request without the member.  The first must come
 * before the operation writes, or takes an exclusive lock.
 */
extern void stream_specification_prepare(const Json *request);

/* Needs AccessExclusiveLock.  Returns the table as it is afterwards. */
extern Table *stream_specification_apply(Table *table, const Json *request,
										 bool is_new);

extern void stream_specification_describe(Json *description,
										  const Table *table);

#endif
