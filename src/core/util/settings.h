/* The dynamo.* settings that the core reads.  Features define their own. */
#ifndef DYNAMO_UTIL_SETTINGS_H
#define DYNAMO_UTIL_SETTINGS_H

#include "utils/guc.h"

#define HTTP_MAX_WORKERS 256

extern char *setting_region;
extern int setting_max_partitions;
extern int setting_small_table_size; /* in kilobytes */
extern int setting_table_cache_size; /* in kilobytes */
extern bool setting_permanent_slot;
extern int setting_http_workers;
extern int setting_http_request_timeout;
extern int setting_http_max_standby_lag;

/* Returns how many cores this server may use. */
extern int machine_cores(void);

extern void settings_init(void);

extern void setting_define_bool(const char *name, const char *description,
								bool *variable, bool initial,
								GucContext context);
extern void setting_define_number(const char *name, const char *description,
								  int *variable, int initial, int min, int max,
								  GucContext context, int unit);
extern void setting_define_text(const char *name, const char *description,
								char **variable, const char *initial,
								GucContext context, GucStringCheckHook check);

#endif
