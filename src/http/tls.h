/* The endpoint's TLS certificate, which a reload replaces. */
#ifndef DYNAMO_HTTP_TLS_H
#define DYNAMO_HTTP_TLS_H

#include <microhttpd.h>

/* Call these while the library loads; the second only if the port is on. */
extern void tls_define_settings(void);
extern void tls_init(void);

/* This cannot change until the server restarts. */
extern bool tls_is_on(void);

/*
 * The remaining functions are for HTTP workers, and do nothing without TLS.
 *
 * This one loads the certificate, and returns libmicrohttpd's options for it.
 * It raises an error if there is no usable one.
 */
extern struct MHD_OptionItem *tls_start(void);

/* Reads the certificate again, if a signal has asked for that. */
extern void tls_follow_reload(void);

/* Call this when a connection starts, and when it closes. */
extern void tls_notify(struct MHD_Connection *connection,
					   enum MHD_ConnectionNotificationCode event);

#endif
