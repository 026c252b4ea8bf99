/*
 * Outgoing HTTP requests, with libcurl.
 *
 * One multi handle holds all of a process's requests, and keeps connections
 * open between them.  libcurl's callbacks must not raise errors.
 */
#include "postgres.h"

#include <curl/curl.h>
#include <signal.h>

#include "common/string.h"
#include "libpq/pqsignal.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/pmsignal.h"
#include "utils/wait_event.h"

#include "core/net/outbound.h"

#define CONNECT_TIMEOUT_MS 10000L
#define MAX_HEADER_BYTES (64 * 1024)
#define MAX_IDLE_CONNECTIONS 16L

/* libcurl cannot wait on a latch, so this is how late a cancel may be seen. */
#define POLL_MS 50

typedef struct Received
{
	MemoryContext memory;
	char *data;
	size_t len;
	size_t capacity;
	size_t limit;
	bool overflowed;
} Received;

struct Outbound
{
	CURL *easy; /* NULL once it is over */
	struct curl_slist *request_headers;
	Received headers;
	Received body;
	CURLcode result;
	long status;
	long bytes_sent;
	char failure[CURL_ERROR_SIZE];
	MemoryContextCallback cleanup;
};

static CURLM *multi;

static void
require(bool succeeded)
{
	if (!succeeded)
		elog(ERROR, "libcurl could not run a request");
}

bool
outbound_url_is_valid(const char *url)
{
	CURLU *parsed;
	bool valid;

	if (!str_starts_with(str_from_cstring(url), STR("http://")) &&
		!str_starts_with(str_from_cstring(url), STR("https://")))
		return false;
	parsed = curl_url();
	require(parsed != NULL);
	valid = curl_url_set(parsed, CURLUPART_URL, url, CURLU_DISALLOW_USER) ==
			CURLUE_OK;
	curl_url_cleanup(parsed);
	return valid;
}

/* Returns the URL up to its path.  A valid one has no user name. */
static Str
origin_of(const char *url)
{
	const char *host = strstr(url, "://") + strlen("://");

	return (Str){url, (int) (host + strcspn(host, "/?#") - url)};
}

bool
outbound_same_origin(const char *a, const char *b)
{
	return str_equal_folded(origin_of(a), origin_of(b));
}

static Received
received_new(size_t limit)
{
	return (Received){CurrentMemoryContext, palloc0(1), .limit = limit};
}

/* Buffers data from libcurl.  Returning 0 makes libcurl abort the request. */
static size_t
receive(char *data, size_t unit, size_t count, void *context)
{
	Received *received = context;
	size_t len = received->len + unit * count;

	received->overflowed = len > received->limit;
	if (received->overflowed)
		return 0;
	if (len > received->capacity)
	{
		size_t capacity = Min(2 * len, received->limit);
		char *larger =
			MemoryContextAllocExtended(received->memory, capacity + 1,
									   MCXT_ALLOC_HUGE | MCXT_ALLOC_NO_OOM);

		if (larger == NULL)
			return 0;
		memcpy(larger, received->data, received->len);
		pfree(received->data);
		received->data = larger;
		received->capacity = capacity;
	}
	memcpy(received->data + received->len, data, unit * count);
	received->data[len] = '\0';
	received->len = len;
	return unit * count;
}

static void
release(void *context)
{
	Outbound *outbound = context;

	if (outbound->easy == NULL)
		return;
	curl_multi_remove_handle(multi, outbound->easy);
	curl_easy_cleanup(outbound->easy);
	curl_slist_free_all(outbound->request_headers);
	outbound->easy = NULL;
}

static void
add_header(Outbound *outbound, const char *header)
{
	struct curl_slist *longer;

	if (strpbrk(header, "\r\n") != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("an HTTP header cannot contain a line break"));
	longer = curl_slist_append(outbound->request_headers, header);
	require(longer != NULL);
	outbound->request_headers = longer;
}

#define set_option(option, value) \
	require(curl_easy_setopt(outbound->easy, option, value) == CURLE_OK)

static void
set_transport(Outbound *outbound)
{
	set_option(CURLOPT_PRIVATE, outbound);
	set_option(CURLOPT_ERRORBUFFER, outbound->failure);
	set_option(CURLOPT_HEADERFUNCTION, receive);
	set_option(CURLOPT_HEADERDATA, &outbound->headers);
	set_option(CURLOPT_WRITEFUNCTION, receive);
	set_option(CURLOPT_WRITEDATA, &outbound->body);
	set_option(CURLOPT_NOSIGNAL, 1L);
	set_option(CURLOPT_PROXY, ""); /* not even the environment's */
	set_option(CURLOPT_PATH_AS_IS, 1L);
	set_option(CURLOPT_USERAGENT, "dynamo");
	set_option(CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
	set_option(CURLOPT_TCP_KEEPALIVE, 1L); /* a reply may take many minutes */
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	set_option(CURLOPT_QUICK_EXIT, 1L); /* a cancel does not wait for DNS */
#endif
}

static void
set_request(Outbound *outbound, const OutboundRequest *request)
{
	ListCell *cell;

	set_option(CURLOPT_URL, request->url);
	set_option(CURLOPT_TIMEOUT_MS, (long) request->timeout_ms);
	if (request->ca_file != NULL)
	{
		set_option(CURLOPT_CAINFO, request->ca_file);

		/* This fails only if libcurl has no CA directory to turn off. */
		(void) curl_easy_setopt(outbound->easy, CURLOPT_CAPATH, NULL);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
		/* With its CA cache, libcurl would miss a changed file for a day. */
		(void) curl_easy_setopt(outbound->easy, CURLOPT_CA_CACHE_TIMEOUT, 0L);
#endif
	}
	if (strcmp(request->method, "HEAD") == 0)
		set_option(CURLOPT_NOBODY, 1L);
	else
		set_option(CURLOPT_CUSTOMREQUEST, request->method);
	if (strcmp(request->method, "POST") == 0 ||
		strcmp(request->method, "PUT") == 0)
	{
		set_option(CURLOPT_POSTFIELDSIZE, (long) request->body.len);
		set_option(CURLOPT_POSTFIELDS,
				   request->body.len > 0 ? request->body.data : "");
	}

	add_header(outbound, "Expect:"); /* saves a round trip */
	foreach(cell, request->headers)
		add_header(outbound, lfirst(cell));
	set_option(CURLOPT_HTTPHEADER, outbound->request_headers);
}

static void
start_library(void)
{
	require(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
	multi = curl_multi_init();
	require(multi != NULL &&
			curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS,
							  MAX_IDLE_CONNECTIONS) == CURLM_OK);
}

Outbound *
outbound_start(const OutboundRequest *request)
{
	Outbound *outbound = palloc0(sizeof(Outbound));

	if (multi == NULL)
		start_library();
	if (!outbound_url_is_valid(request->url))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid URL"),
				errdetail("It must start with http:// or https://, and hold "
						  "no user name or password."));

	outbound->headers = received_new(MAX_HEADER_BYTES);
	outbound->body = received_new(request->max_reply_bytes);
	outbound->cleanup = (MemoryContextCallback){release, outbound};
	MemoryContextRegisterResetCallback(CurrentMemoryContext,
									   &outbound->cleanup);
	outbound->easy = curl_easy_init();
	require(outbound->easy != NULL);
	set_transport(outbound);
	set_request(outbound, request);
	require(curl_multi_add_handle(multi, outbound->easy) == CURLM_OK);
	return outbound;
}

static void
end(Outbound *outbound, CURLcode result)
{
	outbound->result = result;
	curl_easy_getinfo(outbound->easy, CURLINFO_RESPONSE_CODE,
					  &outbound->status);
	curl_easy_getinfo(outbound->easy, CURLINFO_REQUEST_SIZE,
					  &outbound->bytes_sent);
	release(outbound);
}

void
outbound_time_out(Outbound *outbound)
{
	if (outbound_is_done(outbound))
		return;
	end(outbound, CURLE_OPERATION_TIMEDOUT);
	strlcpy(outbound->failure, "the request timed out", CURL_ERROR_SIZE);
}

/* Returns whether any request has ended. */
static bool
advance(void)
{
	bool any_ended = false;
	sigset_t outer;
	CURLMcode code;
	CURLMsg *message;
	int count;

	/* libcurl's DNS threads inherit this mask, and so leave signals to us. */
	sigprocmask(SIG_SETMASK, &BlockSig, &outer);
	code = curl_multi_perform(multi, &count);
	sigprocmask(SIG_SETMASK, &outer, NULL);
	require(code == CURLM_OK);

	while ((message = curl_multi_info_read(multi, &count)) != NULL)
	{
		char *private;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);
		end((Outbound *) private, message->data.result);
		any_ended = true;
	}
	return any_ended;
}

void
outbound_poll(int timeout_ms)
{
	CURLMcode code;

	CHECK_FOR_INTERRUPTS();
	if (!PostmasterIsAlive())
		proc_exit(1);
	if (multi == NULL)
		start_library();
	if (advance())
		return;

	pgstat_report_wait_start(PG_WAIT_EXTENSION);
	code = curl_multi_poll(multi, NULL, 0, Min(timeout_ms, POLL_MS), NULL);
	pgstat_report_wait_end();
	require(code == CURLM_OK);
}

bool
outbound_is_done(const Outbound *outbound)
{
	return outbound->easy == NULL;
}

static OutboundReply
failed_reply(const Outbound *outbound)
{
	OutboundReply reply = {.headers = STR(""), .body = STR("")};
	bool too_large = outbound->body.overflowed || outbound->headers.overflowed;

	if (too_large)
		reply.failure = "the reply is too large";
	else if (outbound->failure[0] != '\0' && pg_is_ascii(outbound->failure))
		reply.failure = outbound->failure;
	else
		reply.failure = curl_easy_strerror(outbound->result);
	reply.hopeless = too_large ||
					 outbound->result == CURLE_PEER_FAILED_VERIFICATION ||
					 outbound->result == CURLE_SSL_CACERT_BADFILE;

	/* libcurl may first have tried a connection that was closed while idle. */
	reply.was_sent = outbound->bytes_sent > 0 &&
					 outbound->result != CURLE_COULDNT_CONNECT;
	reply.timed_out = outbound->result == CURLE_OPERATION_TIMEDOUT;
	return reply;
}

OutboundReply
outbound_finish(Outbound *outbound)
{
	PG_TRY();
	{
		while (!outbound_is_done(outbound))
			outbound_poll(POLL_MS);
	}
	PG_FINALLY();
	{
		release(outbound);
	}
	PG_END_TRY();

	if (outbound->result != CURLE_OK)
		return failed_reply(outbound);
	return (OutboundReply){
		.status = (int) outbound->status,
		.was_sent = true,
		.headers = {outbound->headers.data, (int) outbound->headers.len},
		.body = {outbound->body.data, (int) outbound->body.len},
	};
}

Str
outbound_header(const OutboundReply *reply, const char *name)
{
	for (Str rest = reply->headers; rest.len > 0;)
	{
		Str line = str_split(&rest, '\n');
		Str value = str_split(&line, '\r');

		if (str_equal_folded(str_split(&value, ':'), str_from_cstring(name)))
			return str_trim(value);
	}
	return (Str){0};
}
