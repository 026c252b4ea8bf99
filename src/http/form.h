/* Reads a form-encoded body, as AWS's Query protocol has it. */
#ifndef DYNAMO_HTTP_FORM_H
#define DYNAMO_HTTP_FORM_H

#include "core/item/json.h"

/*
 * Returns the parameters as an object of strings.  Tags.member.1.Key becomes
 * the Key of the first element of Tags.  Raises ValidationException.
 */
extern Json *form_read(Str body);

#endif
