/*
 * Sends HTTP requests to a timetable, and reports when each was answered.
 *
 *     generator POOL FIRST RATE PATIENCE SOCKET...
 *
 * generator.py runs it.  POOL and each SOCKET are open descriptors.  The pool
 * holds requests, each after a line with its length.  They go out in a circle,
 * from number FIRST on, and RATE of them fall due each second.  With a RATE of
 * 0, a request is due as soon as its connection is free.
 *
 * The connections take turns, and a request waits for its own connection.  If
 * it took any free one, the load would steer around a stalled worker.
 *
 * The timetable ends when standard input does.  PATIENCE seconds later, the
 * program gives up on the requests that are left.  It prints a line for every
 * request that fell due: see report().
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <err.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define FIXED_ARGUMENTS 5
#define MAX_EVENTS 64

/* A timer for each of many thousands of requests would take a core. */
#define SHORTEST_SLEEP 0.0005

/* This much of a reply holds its head, and the name of any exception. */
#define KEPT_BYTES 4096

typedef struct Request
{
	char *bytes;
	long length;
} Request;

typedef struct Connection
{
	int socket; /* -1 once it has broken */
	long turn;	/* the number of the request in flight, or else of the next */
	bool busy;
	double free_since;
	double sent;
	long received;
	char reply[KEPT_BYTES + 1];
} Connection;

static Request *pool;
static long pool_size;
static long first;
static double rate;

static Connection *connections;
static int connection_count;
static int in_flight;

static int poller;
static int timer;
static double started;
static bool ended;
static long fallen_due;

static double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double) time.tv_sec + (double) time.tv_nsec / 1e9;
}

static double
number(const char *text)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text)
		errx(1, "not a number: %s", text);
	return value;
}

static void *
allocated(void *memory)
{
	if (memory == NULL)
		errx(1, "out of memory");
	return memory;
}

static void
read_pool(int descriptor)
{
	FILE *file = fdopen(descriptor, "rb");
	char line[32];

	if (file == NULL || fseek(file, 0, SEEK_SET) != 0)
		err(1, "could not open the pool");
	while (fgets(line, sizeof(line), file) != NULL)
	{
		long length = (long) number(line);
		char *bytes = allocated(malloc(length));

		if (fread(bytes, length, 1, file) != 1)
			errx(1, "the pool is cut short");
		pool = allocated(reallocarray(pool, pool_size + 1, sizeof(Request)));
		pool[pool_size++] = (Request){bytes, length};
	}
	if (pool_size == 0)
		errx(1, "the pool is empty");
	fclose(file);
}

static void
watch(int descriptor, void *tag)
{
	struct epoll_event event = {.events = EPOLLIN, .data.ptr = tag};

	if (epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event) != 0)
		err(1, "could not watch descriptor %d", descriptor);
}

/* A timerfd is exact, whereas epoll's timeout is in whole milliseconds. */
static void
wake_at(double time)
{
	struct itimerspec setting = {0};

	setting.it_value.tv_sec = (time_t) time;
	setting.it_value.tv_nsec = (long) (fmod(time, 1) * 1e9);
	if (timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL) != 0)
		err(1, "could not set the timer");
}

static double
due_time(long turn)
{
	return started + (double) turn / rate;
}

/* An integer costs much less to print. */
static long long
nanoseconds(double time)
{
	return (long long) (time * 1e9);
}

/*
 * Prints when the connection's request was due, when it could first be sent,
 * when it was sent (or -1) and when it ended, then its body's length and its
 * outcome.  The connection then moves on to its next turn.
 */
static void
report(Connection *connection, long length, const char *outcome)
{
	double done = now();
	double due = rate > 0 ? due_time(connection->turn) :
							connection->free_since;

	printf("%lld %lld %lld %lld %ld %s\n", nanoseconds(due),
		   nanoseconds(fmax(due, connection->free_since)),
		   connection->busy ? nanoseconds(connection->sent) : -1,
		   nanoseconds(done), length, outcome);
	if (connection->busy)
		in_flight--;
	connection->busy = false;
	connection->free_since = done;
	connection->received = 0;
	connection->turn += connection_count;
}

static void
abandon(Connection *connection)
{
	if (connection->busy)
		report(connection, 0, "BrokenConnection");
	close(connection->socket);
	connection->socket = -1;
}

/* Requests must be small enough for a socket's buffer. */
static void
send_if_due(Connection *connection)
{
	const Request *request = &pool[(first + connection->turn) % pool_size];
	bool due = rate > 0 ? connection->turn < fallen_due : !ended;

	if (!due || connection->busy || connection->socket < 0)
		return;
	connection->busy = true;
	connection->sent = now();
	in_flight++;
	if (send(connection->socket, request->bytes, request->length,
			 MSG_DONTWAIT | MSG_NOSIGNAL) != request->length)
		abandon(connection);
}

static void
follow_timetable(void)
{
	double time = now();

	while (due_time(fallen_due) <= time)
		send_if_due(&connections[fallen_due++ % connection_count]);
	wake_at(fmax(due_time(fallen_due), time + SHORTEST_SLEEP));
}

/* Returns OK, or an exception's name, which lasts until the next call. */
static const char *
outcome_of(const char *head, const char *body)
{
	static char name[64];
	const char *type = strchr(body, '#');

	if (strncmp(head, "HTTP/1.1 200", strlen("HTTP/1.1 200")) == 0)
		return "OK";
	if (type != NULL && sscanf(type, "#%63[A-Za-z]", name) == 1)
		return name;
	return "UnnamedError";
}

static void
finish_if_complete(Connection *connection)
{
	const char *head = connection->reply;
	const char *body = strstr(head, "\r\n\r\n");
	const char *field = strcasestr(head, "\r\nContent-Length:");
	long length;

	if (body == NULL)
		return;
	if (field == NULL)
		errx(1, "a reply has no Content-Length:\n%s", head);
	body += strlen("\r\n\r\n");
	length = (long) number(strchr(field, ':') + 1);
	if (connection->received < body - head + length)
		return;
	report(connection, length, outcome_of(head, body));
	send_if_due(connection);
}

static void
receive(Connection *connection)
{
	static char discarded[1 << 16];
	long room = KEPT_BYTES - connection->received;
	char *into = room > 0 ? connection->reply + connection->received :
							discarded;
	long count;

	if (connection->socket < 0)
		return;
	count = recv(connection->socket, into,
				 room > 0 ? room : (long) sizeof(discarded), 0);
	if (count <= 0 || !connection->busy)
	{
		abandon(connection);
		return;
	}
	if (room > 0)
		into[count] = '\0';
	connection->received += count;
	finish_if_complete(connection);
}

static void
play(double patience)
{
	double deadline = INFINITY;

	while (!ended || (in_flight > 0 && now() < deadline))
	{
		struct epoll_event events[MAX_EVENTS];
		int count = epoll_wait(poller, events, MAX_EVENTS, -1);

		for (int i = 0; i < count; i++)
		{
			void *tag = events[i].data.ptr;

			if (tag == stdin)
			{
				epoll_ctl(poller, EPOLL_CTL_DEL, STDIN_FILENO, NULL);
				ended = true;
				deadline = now() + patience;
				wake_at(deadline);
			}
			else if (tag != &timer)
				receive(tag);
			else if (!ended)
				follow_timetable();
		}
	}
}

static void
give_up(Connection *connection)
{
	if (connection->busy)
		report(connection, 0, "NoReply");
	while (connection->turn < fallen_due)
		report(connection, 0, "NotSent");
}

int
main(int argc, char **argv)
{
	if (argc <= FIXED_ARGUMENTS)
		errx(2, "usage: generator POOL FIRST RATE PATIENCE SOCKET...");
	read_pool((int) number(argv[1]));
	first = (long) number(argv[2]);
	rate = number(argv[3]);
	connection_count = argc - FIXED_ARGUMENTS;
	connections = allocated(calloc(connection_count, sizeof(Connection)));

	poller = epoll_create1(0);
	timer = timerfd_create(CLOCK_MONOTONIC, 0);
	watch(timer, &timer);
	watch(STDIN_FILENO, stdin);
	for (int i = 0; i < connection_count; i++)
	{
		connections[i].socket = (int) number(argv[FIXED_ARGUMENTS + i]);
		connections[i].turn = i;
		watch(connections[i].socket, &connections[i]);
	}

	/* The caller waits for this line before it starts its own clock. */
	fputs("ready\n", stderr);
	started = now();
	for (int i = 0; i < connection_count; i++)
	{
		connections[i].free_since = started;
		send_if_due(&connections[i]);
	}
	if (rate > 0)
		follow_timetable();
	play(number(argv[4]));
	for (int i = 0; i < connection_count; i++)
		give_up(&connections[i]);
	return fflush(stdout) == 0 ? 0 : 1;
}
