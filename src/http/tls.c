/*
 * The endpoint's TLS certificate, which a reload replaces.
 *
 * On SIGHUP each HTTP worker reads the two files.  If they make a usable pair,
 * it stores their text in shared memory.  Whether or not they do, it then
 * serves what shared memory has.  So a bad pair changes nothing, even for a
 * worker that restarts afterwards.
 *
 * libmicrohttpd takes a certificate only when it starts, so we give each new
 * connection's GnuTLS session our own credentials.  A session points into
 * those until it closes, so replaced ones are kept until then.
 */
#include "postgres.h"

#include <fcntl.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <unistd.h>

#include "access/parallel.h"
#include "funcapi.h"
#include "libpq/libpq.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/fd.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/net/address.h"
#include "core/request/arguments.h"
#include "core/util/background.h"
#include "core/util/compat.h"
#include "core/util/settings.h"
#include "core/util/shared.h"
#include "http/feature.h"
#include "http/tls.h"

#define CERTIFICATE_SETTING "dynamo.http_tls_certificate"
#define KEY_SETTING "dynamo.http_tls_key"

/* TLS 1.2 or later, as in PostgreSQL's own default. */
#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

#define PEM_MAX_BYTES (256 * 1024)

/*
 * Expiry is near this long before it, or in the last quarter of a shorter
 * life, since tools renew a certificate while a third is left.
 */
#define EXPIRY_NOTICE (14 * USECS_PER_DAY)

PG_FUNCTION_INFO_V1(dynamo_transport);

/* The text of the two files.  Zeros fill the rest of each array. */
typedef struct PemPair
{
	char certificate[PEM_MAX_BYTES + 1];
	char key[PEM_MAX_BYTES + 1];
} PemPair;

typedef struct TlsStatus
{
	uint64 version; /* counts the pairs that were stored; 0 if none was */
	TimestampTz valid_from;
	TimestampTz expires_at;

	/* These describe the last reading of the files. */
	TimestampTz read_at;
	bool has_failed;
	bool is_unset; /* the configuration no longer names both files */
} TlsStatus;

typedef struct SharedTls
{
	LWLock lock;
	TlsStatus status;
	PemPair pair;
} SharedTls;

/* A pair as one worker has loaded it. */
typedef struct LoadedPair
{
	uint64 version;
	gnutls_certificate_credentials_t credentials;
	int connections;
} LoadedPair;

typedef struct PairUser
{
	struct MHD_Connection *connection;
	LoadedPair *loaded;
} PairUser;

char *setting_http_tls_certificate;
char *setting_http_tls_key;

static bool is_on;
static bool certificate_is_unset;
static bool key_is_unset;

static SharedTls *shared;

/* These are the worker's LoadedPairs.  New connections get the last. */
static List *loaded_pairs;

/* This has a PairUser for each of the worker's connections. */
static HTAB *pair_users;

static volatile sig_atomic_t reload_is_pending;

/*
 * Keeps a setting from becoming empty while the port speaks TLS.  To refuse
 * the value would also keep ALTER SYSTEM from setting it for the next start.
 */
static bool
keep_file(const char *name, char **value, const char *in_force, bool *is_unset)
{
	/* A parallel worker empties each setting before it takes its leader's. */
	if (in_force == NULL || InitializingParallelWorker)
		return true;
	*is_unset = **value == '\0' && *in_force != '\0';
	if (!*is_unset)
		return true;
	if (!IsUnderPostmaster)
		ereport(LOG, errcode(ERRCODE_CANT_CHANGE_RUNTIME_PARAM),
				errmsg("parameter \"%s\" cannot be emptied without "
					   "restarting the server",
					   name));
	guc_free(*value);
	*value = guc_strdup(LOG, in_force);
	return *value != NULL;
}

static bool
check_certificate(char **value, void **extra, GucSource source)
{
	return keep_file(CERTIFICATE_SETTING, value, setting_http_tls_certificate,
					 &certificate_is_unset);
}

static bool
check_key(char **value, void **extra, GucSource source)
{
	return keep_file(KEY_SETTING, value, setting_http_tls_key, &key_is_unset);
}

/* The configuration files' values can be read before they are defined. */
static bool
is_configured(const char *name)
{
	const char *value = GetConfigOption(name, true, false);

	return value != NULL && *value != '\0';
}

void
tls_define_settings(void)
{
	GucContext context;

	/* While TLS is off, any change would turn it on, which needs a restart. */
	is_on = is_configured(CERTIFICATE_SETTING) || is_configured(KEY_SETTING);
	context = is_on ? PGC_SIGHUP : PGC_POSTMASTER;

	setting_define_text(CERTIFICATE_SETTING,
						"PEM file with the endpoint's certificate chain.",
						&setting_http_tls_certificate, "", context,
						is_on ? check_certificate : NULL);
	setting_define_text(KEY_SETTING,
						"PEM file with the endpoint's private key.",
						&setting_http_tls_key, "", context,
						is_on ? check_key : NULL);
}

static void
initialize(void)
{
	shared_lock_initialize(&shared->lock);
}

void
tls_init(void)
{
	if (is_on)
		shared_request("dynamo TLS", sizeof(SharedTls), &shared, initialize);
}

bool
tls_is_on(void)
{
	return is_on;
}

static TlsStatus
current_status(void)
{
	TlsStatus status;

	LWLockAcquire(&shared->lock, LW_SHARED);
	status = shared->status;
	LWLockRelease(&shared->lock);
	return status;
}

/* Reads a file into an array of a PemPair, or logs why it cannot. */
static bool
read_pem_file(const char *path, char *text)
{
	/* Without O_NONBLOCK, a FIFO would hold up all of the worker's clients. */
	int file = OpenTransientFile(path, O_RDONLY | O_NONBLOCK);
	ssize_t length = file < 0 ? -1 : read(file, text, PEM_MAX_BYTES + 1);

	if (length < 0)
		ereport(LOG, errcode_for_file_access(),
				errmsg("could not read file \"%s\": %m", path),
				errhint("Check %s and %s.", CERTIFICATE_SETTING, KEY_SETTING));
	else if (length > PEM_MAX_BYTES)
		ereport(LOG, errcode(ERRCODE_CONFIG_FILE_ERROR),
				errmsg("file \"%s\" is larger than %d kB", path,
					   PEM_MAX_BYTES / 1024));
	if (file >= 0)
		CloseTransientFile(file);
	return length >= 0 && length <= PEM_MAX_BYTES;
}

static gnutls_datum_t
pem_datum(const char *text)
{
	return (gnutls_datum_t){(unsigned char *) text, strlen(text)};
}

/* Returns NULL, and logs why, unless both parts are sound and they match. */
static gnutls_certificate_credentials_t
parse_pair(const PemPair *pair)
{
	gnutls_datum_t certificate = pem_datum(pair->certificate);
	gnutls_datum_t key = pem_datum(pair->key);
	gnutls_certificate_credentials_t credentials = NULL;
	int result = gnutls_certificate_allocate_credentials(&credentials);

	if (result >= 0)
	{
		result = gnutls_certificate_set_x509_key_mem(credentials, &certificate,
													 &key,
													 GNUTLS_X509_FMT_PEM);
		if (result >= 0)
			return credentials;
		gnutls_certificate_free_credentials(credentials);
	}
	ereport(LOG, errcode(ERRCODE_CONFIG_FILE_ERROR),
			errmsg("could not load TLS certificate \"%s\" with key \"%s\": %s",
				   setting_http_tls_certificate, setting_http_tls_key,
				   gnutls_strerror(result)),
			errhint("Check that both are PEM files, that they match, and that "
					"the key has no passphrase."));
	return NULL;
}

/* Returns whether the pair is usable, and then sets the status's two dates. */
static bool
examine_pair(const PemPair *pair, TlsStatus *status)
{
	gnutls_certificate_credentials_t credentials = parse_pair(pair);
	gnutls_x509_crt_t *chain;
	unsigned length;
	int result;

	if (credentials == NULL)
		return false;
	result = gnutls_certificate_get_x509_crt(credentials, 0, &chain, &length);
	gnutls_certificate_free_credentials(credentials);
	if (result < 0)
	{
		elog(LOG, "could not read the TLS certificate's dates: %s",
			 gnutls_strerror(result));
		return false;
	}
	status->valid_from = time_t_to_timestamptz(
		gnutls_x509_crt_get_activation_time(chain[0]));
	status->expires_at = time_t_to_timestamptz(
		gnutls_x509_crt_get_expiration_time(chain[0]));
	for (unsigned i = 0; i < length; i++)
		gnutls_x509_crt_deinit(chain[i]);
	gnutls_free(chain);
	return true;
}

/* Stores the files' pair in shared memory, if it is usable. */
static void
read_files(void)
{
	PemPair *pair = palloc0(sizeof(PemPair));
	TlsStatus found = {.read_at = GetCurrentTimestamp()};
	TlsStatus *status = &shared->status;
	bool is_usable =
		read_pem_file(setting_http_tls_certificate, pair->certificate) &&
		read_pem_file(setting_http_tls_key, pair->key) &&
		check_ssl_key_file_permissions(setting_http_tls_key, false) &&
		examine_pair(pair, &found);
	bool had_pair, is_new;

	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	had_pair = status->version > 0;
	is_new = is_usable && memcmp(pair, &shared->pair, sizeof(PemPair)) != 0;
	if (is_new)
	{
		shared->pair = *pair;
		status->version++;
		status->valid_from = found.valid_from;
		status->expires_at = found.expires_at;
	}
	status->read_at = found.read_at;
	status->has_failed = !is_usable;
	status->is_unset = certificate_is_unset || key_is_unset;
	LWLockRelease(&shared->lock);
	pfree(pair);

	if (had_pair && is_new)
		ereport(LOG, errmsg("dynamo has loaded a new TLS certificate"));
	else if (had_pair && !is_usable)
		ereport(LOG, errmsg("dynamo's TLS certificate was not reloaded"),
				errdetail("The previous one stays in use."));
}

/* Frees each replaced pair that no connection uses. */
static void
free_unused_pairs(void)
{
	ListCell *cell;

	foreach(cell, loaded_pairs)
	{
		LoadedPair *loaded = lfirst(cell);

		if (loaded->connections > 0 || loaded == llast(loaded_pairs))
			continue;
		gnutls_certificate_free_credentials(loaded->credentials);
		pfree(loaded);
		loaded_pairs = foreach_delete_current(loaded_pairs, cell);
	}
}

/*
 * Gives new connections the pair in shared memory, and returns a copy of its
 * text.
 */
static PemPair *
adopt_shared_pair(void)
{
	MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);
	const LoadedPair *present = loaded_pairs ? llast(loaded_pairs) : NULL;
	PemPair *pair = palloc(sizeof(PemPair));
	LoadedPair next = {0};

	LWLockAcquire(&shared->lock, LW_SHARED);
	*pair = shared->pair;
	next.version = shared->status.version;
	LWLockRelease(&shared->lock);

	if (next.version != (present ? present->version : 0))
		next.credentials = parse_pair(pair);
	if (next.credentials != NULL)
	{
		loaded_pairs = lappend(loaded_pairs, palloc(sizeof(LoadedPair)));
		*(LoadedPair *) llast(loaded_pairs) = next;
	}
	MemoryContextSwitchTo(outer);
	return pair;
}

static void
on_sighup(SIGNAL_ARGS)
{
	reload_is_pending = true;
	SignalHandlerForConfigReload(postgres_signal_arg);
}

struct MHD_OptionItem *
tls_start(void)
{
	static struct MHD_OptionItem options[4] = {{MHD_OPTION_END}};
	HASHCTL control = {.keysize = sizeof(struct MHD_Connection *),
					   .entrysize = sizeof(PairUser)};
	TlsStatus status;
	PemPair *pair;

	if (!is_on)
		return options;
	pair_users = hash_create("dynamo TLS connections", 256, &control,
							 HASH_ELEM | HASH_BLOBS);
	pqsignal(SIGHUP, on_sighup);
	background_reload();

	/* A restart is no reload, but the worker may have missed one. */
	status = current_status();
	if (status.version == 0 || status.read_at < PgReloadTime)
		read_files();
	pair = adopt_shared_pair();
	if (loaded_pairs == NIL)
		ereport(ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR),
				errmsg("could not start the HTTP endpoint, which has no "
					   "usable TLS certificate"));

	options[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0,
										 pair->certificate};
	options[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0,
										 pair->key};
	options[2] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_PRIORITIES, 0,
										 TLS_PRIORITIES};
	return options;
}

void
tls_follow_reload(void)
{
	if (reload_is_pending)
	{
		reload_is_pending = false;
		background_reload();
		read_files();
		pfree(adopt_shared_pair());
	}
	free_unused_pairs();
}

static void
attach_pair(struct MHD_Connection *connection)
{
	LoadedPair *loaded = llast(loaded_pairs);
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection,
								MHD_CONNECTION_INFO_GNUTLS_SESSION);
	PairUser *user;

	if (info == NULL ||
		gnutls_credentials_set(info->tls_session, GNUTLS_CRD_CERTIFICATE,
							   loaded->credentials) < 0)
		elog(FATAL, "could not give a connection its TLS certificate");
	user = hash_search(pair_users, &connection, HASH_ENTER, NULL);
	user->loaded = loaded;
	loaded->connections++;
}

/*
 * libmicrohttpd may or may not have freed the connection's session by now.  So
 * this can neither ask the session for its pair, nor free the pair.
 */
static void
detach_pair(struct MHD_Connection *connection)
{
	PairUser *user = hash_search(pair_users, &connection, HASH_FIND, NULL);

	if (user == NULL)
		return;
	user->loaded->connections--;
	hash_search(pair_users, &connection, HASH_REMOVE, NULL);
}

void
tls_notify(struct MHD_Connection *connection,
		   enum MHD_ConnectionNotificationCode event)
{
	if (!is_on)
		return;
	if (event == MHD_CONNECTION_NOTIFY_STARTED)
		attach_pair(connection);
	else
		detach_pair(connection);
}

/* Returns one row, for dynamo_check(). */
Datum
dynamo_transport(PG_FUNCTION_ARGS)
{
	TlsStatus status = shared ? current_status() : (TlsStatus){0};
	int64 notice = Min(EXPIRY_NOTICE,
					   (status.expires_at - status.valid_from) / 4);
	Datum values[] = {
		BoolGetDatum(address_is_loopback(setting_http_listen)),
		BoolGetDatum(is_on),
		BoolGetDatum(status.is_unset),
		BoolGetDatum(status.version > 0 && status.has_failed),
		TimestampTzGetDatum(status.expires_at - notice),
		TimestampTzGetDatum(status.expires_at),
	};
	bool nulls[lengthof(values)] =
		{[4] = status.version == 0, [5] = status.version == 0};

	InitMaterializedSRF(fcinfo, 0);
	result_add_row(fcinfo, values, nulls);
	return (Datum) 0;
}
