/* The open connections, and how long each may keep us waiting. */
#ifndef DYNAMO_HTTP_CLIENTS_H
#define DYNAMO_HTTP_CLIENTS_H

#include <microhttpd.h>

/* For MHD_OPTION_NOTIFY_CONNECTION. */
extern void clients_notify(void *unused, struct MHD_Connection *connection,
						   void **client,
						   enum MHD_ConnectionNotificationCode event);

/* Starts the clock afresh, or stops it while the delay is ours. */
extern void client_await(struct MHD_Connection *connection);
extern void client_excuse(struct MHD_Connection *connection);

/*
 * For a reply sent before the body has arrived.  Closing with bytes unread
 * would reset the connection, and the client might never see the reply.
 */
extern void client_linger(struct MHD_Connection *connection);

/* Ends the overdue.  Returns the milliseconds until next time, or -1. */
extern long clients_tend(void);

#endif
