/*
 * Tracks the open connections, and how long each may keep the worker waiting.
 */
#ifndef DYNAMO_HTTP_CLIENTS_H
#define DYNAMO_HTTP_CLIENTS_H

#include <microhttpd.h>

/* This is the callback for MHD_OPTION_NOTIFY_CONNECTION. */
extern void clients_notify(void *unused, struct MHD_Connection *connection,
						   void **client,
						   enum MHD_ConnectionNotificationCode event);

/*
 * The first restarts the client's timeout.  The second stops it, while the
 * client is waiting for the server.
 */
extern void client_start_clock(struct MHD_Connection *connection);
extern void client_stop_clock(struct MHD_Connection *connection);

/*
 * Keeps reading after the connection closes, for a reply that is sent before
 * the body has arrived.  Closing with bytes unread would reset the connection,
 * and the client might never see the reply.
 */
extern void client_linger(struct MHD_Connection *connection);

/*
 * Closes overdue connections.  Returns the milliseconds until the next call is
 * due, or -1 for never.
 */
extern long clients_close_overdue(void);

#endif
