/* SSESpecification, in CreateTable, UpdateTable and descriptions. */
#ifndef DYNAMO_API_TABLE_ENCRYPTION_H
#define DYNAMO_API_TABLE_ENCRYPTION_H

#include "core/request/shape.h"

extern const Field encryption_members[];

#define ENCRYPTION_FIELD \
	{ \
		"SSESpecification", FIELD_STRUCT, .members = encryption_members \
	}

/* Does nothing for a request without the member. */
extern void encryption_edit(Json *definition, const Json *request);

extern bool encryption_is_on(const Json *definition);
extern void encryption_describe(Json *description, const Json *definition);

#endif
