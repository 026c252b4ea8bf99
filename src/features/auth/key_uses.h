/* When each access key was last used. */
#ifndef DYNAMO_AUTH_KEY_USES_H
#define DYNAMO_AUTH_KEY_USES_H

#include "core/task/task.h"
#include "features/auth/access_keys.h"

extern const Task key_uses_task;

extern void key_uses_init(void);

/* Call this for each request whose signature is right. */
extern void key_use_note(AccessKey *key);

/* Returns the key's last use that this server remembers, or 0. */
extern TimestampTz key_use_latest(const char *id, TimestampTz created_at);

#endif
