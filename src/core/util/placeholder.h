/* Custom settings that earlier work has left behind in this process. */
#ifndef DYNAMO_UTIL_PLACEHOLDER_H
#define DYNAMO_UTIL_PLACEHOLDER_H

#include "core/util/catch.h"

/*
 * Runs work while the custom settings that have no value are missing, as in a
 * new session, instead of empty.
 */
extern void without_unset_placeholders(Callback work, void *context);

#endif
