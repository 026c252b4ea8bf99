/* A table's tags.  Its definition has them as an object, from key to value. */
#ifndef DYNAMO_API_TABLE_TAGS_H
#define DYNAMO_API_TABLE_TAGS_H

#include "core/request/shape.h"

extern const Field tag_element;

/* Adds the request's Tags, if it has any. */
extern void tags_edit(Json *definition, const Json *request);

#endif
