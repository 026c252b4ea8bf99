/* Makes a CreateTable request from a saved description of a table. */
#ifndef DYNAMO_TRANSFER_SAVED_DEFINITION_H
#define DYNAMO_TRANSFER_SAVED_DEFINITION_H

#include "core/item/json.h"

/*
 * saved is the reply of DescribeTable or the like, with or without its outer
 * object, or a NoSQL Workbench model.  This function may change it.  name may
 * be NULL.
 */
extern Json *saved_definition_request(Json *saved, const char *name);

/* Returns the names of the description's settings that the request lacks. */
extern Json *saved_definition_left_out(const Json *description,
									   const Json *request);

#endif
