/* Overriding PostgreSQL's settings for a while, as any user may. */
#ifndef DYNAMO_UTIL_CONFIG_H
#define DYNAMO_UTIL_CONFIG_H

#include "utils/guc.h"

/* Sets a value as SET LOCAL does. */
static inline void
config_set_local(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_LOCAL, true, 0, false);
}

/* Sets a value until the caller ends its NewGUCNestLevel(). */
static inline void
config_set_nested(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
					  true, 0, false);
}

#endif
