/*
 * Tracks the open connections, and how long each may keep the worker waiting.
 *
 * libmicrohttpd's own timeout starts again at every byte, so a trickle would
 * hold a connection for ever.  This file ends a connection by shutting its
 * socket down, which libmicrohttpd takes for the client's leaving.
 */
#include "postgres.h"

#include <sys/socket.h>
#include <unistd.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/memutils.h"

#include "core/util/monotonic.h"
#include "http/clients.h"
#include "http/feature.h"

#define LINGER_MS 10000
#define LINGER_POLL_MS 2
#define LINGER_READS_PER_POLL 64

typedef struct Client
{
	dlist_node node;
	int socket;
	bool awaited; /* on the list of that name */
	bool lingers;
	int64 since;
} Client;

/*
 * The clients that the worker is waiting for.  The one that has been quiet
 * longest comes first.
 */
static dlist_head awaited = DLIST_STATIC_INIT(awaited);

/*
 * The clients that libmicrohttpd has closed, but whose input is still being
 * drained through a copy of the socket.
 */
static dlist_head lingering = DLIST_STATIC_INIT(lingering);

static int client_count;

static void
stop_clock(Client *client)
{
	if (client->awaited)
		dlist_delete(&client->node);
	client->awaited = false;
}

static void
start_clock(Client *client)
{
	stop_clock(client);
	client->awaited = true;
	client->since = monotonic_now();
	dlist_push_tail(&awaited, &client->node);
}

static Client *
quietest(void)
{
	return dlist_head_element(Client, node, &awaited);
}

static void
disconnect(Client *client)
{
	stop_clock(client);
	(void) shutdown(client->socket, SHUT_RDWR);
}

static Client *
admit(int socket)
{
	Client *client = MemoryContextAllocZero(TopMemoryContext, sizeof(Client));

	client->socket = socket;
	start_clock(client);
	if (++client_count > setting_http_max_connections)
		disconnect(quietest());
	return client;
}

static void
forget(Client *client)
{
	client_count--;
	pfree(client);
}

void
clients_notify(void *unused, struct MHD_Connection *connection, void **client,
			   enum MHD_ConnectionNotificationCode event)
{
	Client *leaving = *client;

	if (event == MHD_CONNECTION_NOTIFY_STARTED)
	{
		*client = admit(
			MHD_get_connection_info(connection,
									MHD_CONNECTION_INFO_CONNECTION_FD)
				->connect_fd);
		return;
	}

	/*
	 * If libmicrohttpd had run out of descriptors, it listens again only in
	 * its next run, so make that come soon.
	 */
	SetLatch(MyLatch);

	stop_clock(leaving);
	if (leaving->lingers && (leaving->socket = dup(leaving->socket)) >= 0)
		dlist_push_tail(&lingering, &leaving->node);
	else
		forget(leaving);
}

static Client *
client_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection,
								   MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

void
client_start_clock(struct MHD_Connection *connection)
{
	start_clock(client_of(connection));
}

void
client_stop_clock(struct MHD_Connection *connection)
{
	stop_clock(client_of(connection));
}

void
client_linger(struct MHD_Connection *connection)
{
	client_of(connection)->lingers = true;
}

/* Throws away what has arrived.  Returns false once the client has closed. */
static bool
drain(int socket)
{
	char sink[65536];

	for (int i = 0; i < LINGER_READS_PER_POLL; i++)
	{
		ssize_t received = recv(socket, sink, sizeof(sink), MSG_DONTWAIT);

		if (received <= 0)
			return received < 0 && (errno == EAGAIN || errno == EINTR);
	}
	return true;
}

long
clients_close_overdue(void)
{
	int64 now = monotonic_now();
	int64 cutoff = now - setting_http_client_timeout;
	dlist_mutable_iter each;

	while (!dlist_is_empty(&awaited) && quietest()->since <= cutoff)
		disconnect(quietest());

	dlist_foreach_modify(each, &lingering)
	{
		Client *client = dlist_container(Client, node, each.cur);

		if (now - client->since < LINGER_MS &&
			client_count <= setting_http_max_connections &&
			drain(client->socket))
			continue;
		close(client->socket);
		dlist_delete(&client->node);
		forget(client);
	}

	if (!dlist_is_empty(&lingering))
		return LINGER_POLL_MS;
	return dlist_is_empty(&awaited) ? -1 : quietest()->since - cutoff;
}
