/* The rules of CreateTable and UpdateTable that shapes cannot express. */
#ifndef DYNAMO_TABLE_RULES_H
#define DYNAMO_TABLE_RULES_H

#include "core/item/json.h"

/* Takes a definition, or a CreateTable request. */
extern void rules_check(const Json *definition);

/* Returns the elements of AttributeDefinitions that any key uses. */
extern Json *rules_used_attributes(const Json *definition);

#endif
