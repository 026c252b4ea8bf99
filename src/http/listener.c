/*
 * The endpoint's port, which the kernel shares out among the workers.
 *
 * SO_REUSEPORT would as gladly share it with another server that runs as the
 * same user.  So a worker with no listening sibling first makes sure that it
 * could have the port to itself.
 */
#include "postgres.h"

#include <sys/socket.h>
#include <unistd.h>

#include "storage/ipc.h"
#include "storage/lwlock.h"

#include "core/net/address.h"
#include "core/util/shared.h"
#include "http/feature.h"
#include "http/listener.h"

typedef struct SharedListener
{
	LWLock lock;
	int listening;
} SharedListener;

static SharedListener *shared;

static void
initialize(void)
{
	shared_lock_initialize(&shared->lock);
}

void
listener_init(void)
{
	shared_request("dynamo listener", sizeof(SharedListener), &shared,
				   initialize);
}

static int
bind_socket(int reuse_port)
{
	const int on = 1;
	SockAddr address;
	int result;

	(void) address_parse(setting_http_listen, setting_http_port, &address);
	result = socket(address.addr.ss_family,
					SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (result < 0 ||
		setsockopt(result, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
		setsockopt(result, SOL_SOCKET, SO_REUSEPORT, &reuse_port,
				   sizeof(reuse_port)) < 0 ||
		bind(result, (struct sockaddr *) &address.addr, address.salen) < 0 ||
		(reuse_port && listen(result, SOMAXCONN) < 0))
		ereport(ERROR, errcode_for_socket_access(),
				errmsg("could not listen on %s, port %d: %m",
					   setting_http_listen, setting_http_port));
	return result;
}

static void
close_socket(int code, Datum socket)
{
	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	close(DatumGetInt32(socket));
	shared->listening--;
	LWLockRelease(&shared->lock);
}

int
listener_open(void)
{
	int result;

	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	if (shared->listening == 0)
		close(bind_socket(false));
	result = bind_socket(true);
	shared->listening++;
	before_shmem_exit(close_socket, Int32GetDatum(result));
	LWLockRelease(&shared->lock);
	return result;
}
