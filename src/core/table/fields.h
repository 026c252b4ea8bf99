/* Parts of the shapes of CreateTable and UpdateTable. */
#ifndef DYNAMO_TABLE_FIELDS_H
#define DYNAMO_TABLE_FIELDS_H

#include "core/request/shape.h"

#define INDEX_NAME_FIELD \
	{ \
		"IndexName", FIELD_NAME, .required = true \
	}

/*
 * This is more than any table can use.  Matching attributes takes quadratic
 * time.
 */
#define MAX_ATTRIBUTE_DEFINITIONS 1000

/* Elements of lists. */
extern const Field attribute_definition;
extern const Field key_schema_element;

/* Members of structs. */
extern const Field throughput_fields[];
extern const Field local_index_fields[];
extern const Field global_index_fields[];

#endif
