/* The dynamo.* settings.  Times are in milliseconds. */
#ifndef DYNAMO_UTIL_SETTINGS_H
#define DYNAMO_UTIL_SETTINGS_H

#define HTTP_MAX_WORKERS 256

extern char *setting_region;
extern int setting_replica_interval;
extern int setting_replica_history;	   /* seconds */
extern int setting_replica_inbox_size; /* kB */
extern int setting_max_partitions;
extern int setting_partition_size; /* kB */
extern int setting_split_lock_timeout;
extern int setting_stream_retention;	  /* seconds */
extern int setting_item_collection_limit; /* kB */
extern bool setting_permanent_slot;
extern int setting_subscription_timeout;
extern int setting_index_max_lag;
extern bool setting_volume_encrypted;
extern int setting_ttl_interval;
extern bool setting_ttl_sweep;
extern bool setting_enforce_capacity;
extern bool setting_track_requests;
extern int setting_metered_tables;
extern bool setting_distribute_new_tables;
extern bool setting_keep_unindexed;

extern int setting_http_port;
extern char *setting_http_listen;
extern char *setting_http_database;
extern int setting_http_workers;
extern char *setting_http_tls_certificate;
extern char *setting_http_tls_key;
extern int setting_http_max_connections;
extern int setting_http_buffer_limit; /* kB */
extern int setting_http_client_timeout;
extern int setting_http_lock_timeout;
extern int setting_http_request_timeout;
extern bool setting_http_shared_flush;
extern int setting_http_max_standby_lag;
extern char *setting_http_cors_origins;
extern char *setting_http_trust_role;
extern char *setting_http_metrics_role;

extern void settings_define(void);

#endif
