/* This folder's settings. */
#ifndef DYNAMO_HTTP_FEATURE_H
#define DYNAMO_HTTP_FEATURE_H

extern int setting_http_port;
extern char *setting_http_listen;
extern char *setting_http_database;
extern char *setting_http_tls_certificate;
extern char *setting_http_tls_key;
extern int setting_http_max_connections;
extern int setting_http_buffer_limit;
extern int setting_http_client_timeout;
extern int setting_http_executors;
extern int setting_http_queue_timeout;
extern int setting_http_lock_timeout;
extern bool setting_http_shared_flush;
extern char *setting_http_cors_origins;
extern char *setting_http_trust_role;
extern char *setting_http_metrics_role;

#endif
