/*
 * Web identity token files, and who may say where one is sent.
 *
 * PostgreSQL's account reads the file, and the token lets its holder assume
 * roles.  So only a superuser may choose the file, the role or the address:
 *
 * - The validator sees all of a mapping's options at each change, and refuses
 *   them from anyone else while they name a file.
 * - The address is an option of the server, which its owner can change.  So a
 *   superuser must own the server.  That is checked at each use, since the
 *   owner may stop being a superuser.  It is also checked at each change to a
 *   server or mapping.  Otherwise an ordinary owner could leave an address
 *   that takes effect after REASSIGN OWNED or pg_restore --no-owner.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_user_mapping.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/util/str.h"
#include "features/remote/options.h"
#include "features/remote/token_file.h"

/* STS takes a token of up to 20,000 characters. */
#define MAX_FILE_BYTES (20 * 1024)

#define BYTE_ORDER_MARK STR("\xEF\xBB\xBF")

static object_access_hook_type next_object_access;

void
token_file_check_options(List *options)
{
	if (option_value(options, TOKEN_FILE_OPTION, NULL) != NULL && !superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a superuser may create or alter a user mapping "
					   "with option \"%s\"",
					   TOKEN_FILE_OPTION));
}

void
token_file_check_server(const char *server, Oid owner)
{
	if (!superuser_arg(owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("server \"%s\" must be owned by a superuser while a "
					   "user mapping for it has option \"%s\"",
					   server, TOKEN_FILE_OPTION),
				errdetail("A server's owner chooses the address to which the "
						  "file is sent."));
}

/* SnapshotSelf shows the row that the running command has just written. */
static void
check_server_row(Oid id)
{
	Relation servers = table_open(ForeignServerRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, Anum_pg_foreign_server_oid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(id));
	scan = systable_beginscan(servers, ForeignServerOidIndexId, true,
							  SnapshotSelf, 1, &key);
	while ((row = systable_getnext(scan)) != NULL)
	{
		Form_pg_foreign_server server = (Form_pg_foreign_server) GETSTRUCT(
			row);

		if (server->srvfdw ==
			get_foreign_data_wrapper_oid(REMOTE_WRAPPER, true))
			token_file_check_server(NameStr(server->srvname),
									server->srvowner);
	}
	systable_endscan(scan);
	table_close(servers, AccessShareLock);
}

/* Checks the server of each mapping that has this OID in this column. */
static void
check_mappings(AttrNumber column, Oid id)
{
	Relation mappings = table_open(UserMappingRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(id));
	scan = systable_beginscan(mappings, InvalidOid, false, SnapshotSelf, 1,
							  &key);
	while ((row = systable_getnext(scan)) != NULL)
	{
		bool is_null;
		Datum options = heap_getattr(row, Anum_pg_user_mapping_umoptions,
									 RelationGetDescr(mappings), &is_null);

		if (!is_null && option_value(untransformRelOptions(options),
									 TOKEN_FILE_OPTION, NULL) != NULL)
			check_server_row(
				((Form_pg_user_mapping) GETSTRUCT(row))->umserver);
	}
	systable_endscan(scan);
	table_close(mappings, AccessShareLock);
}

static void
on_object_access(ObjectAccessType access, Oid catalog, Oid id, int column,
				 void *argument)
{
	if (next_object_access != NULL)
		next_object_access(access, catalog, id, column, argument);

	/* pg_upgrade must carry over a server whose owner has been demoted. */
	if ((access != OAT_POST_CREATE && access != OAT_POST_ALTER) ||
		IsBinaryUpgrade)
		return;
	if (catalog == UserMappingRelationId)
		check_mappings(Anum_pg_user_mapping_oid, id);
	else if (catalog == ForeignServerRelationId)
		check_mappings(Anum_pg_user_mapping_umserver, id);
}

void
token_file_init(void)
{
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
}

/* Returns NULL, or why the file cannot be read. */
static const char *
read_contents(int file, char *buffer, int *length)
{
	struct stat status;
	ssize_t count;

	if (fstat(file, &status) != 0)
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return "it is not a regular file";
	count = read(file, buffer, MAX_FILE_BYTES + 1);
	if (count < 0)
		return strerror(errno);
	*length = (int) count;
	return count > MAX_FILE_BYTES ? "it is too large for a token" : NULL;
}

static bool
is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

/* Removes what an editor or a shell may have put around the token. */
static Str
bare_token(Str text)
{
	if (str_starts_with(text, BYTE_ORDER_MARK))
		text = (Str){text.data + BYTE_ORDER_MARK.len,
					 text.len - BYTE_ORDER_MARK.len};
	while (text.len > 0 && is_blank(text.data[0]))
		text = (Str){text.data + 1, text.len - 1};
	while (text.len > 0 && is_blank(text.data[text.len - 1]))
		text.len--;
	return text;
}

static TokenFile
unusable(const char *path, const char *reason, bool hopeless)
{
	return (TokenFile){
		.failure = psprintf("could not read token file \"%s\": %s", path,
							reason),
		.hopeless = hopeless,
	};
}

TokenFile
token_file_read(const char *path)
{
	char *buffer = palloc(MAX_FILE_BYTES + 1);
	int length = 0;
	const char *failure;
	Str token;

	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	int file = BasicOpenFile(path, O_RDONLY | O_NONBLOCK);

	if (file < 0)
		return unusable(path, strerror(errno), true);
	failure = read_contents(file, buffer, &length);
	close(file);
	if (failure != NULL)
		return unusable(path, failure, true);

	/* A file that is being rewritten in place is empty for a moment. */
	token = bare_token((Str){buffer, length});
	if (token.len == 0)
		return unusable(path, "it is empty", false);
	if (!is_credential_text(token))
		return unusable(
			path, "it must hold one token, in printable ASCII without spaces",
			true);
	return (TokenFile){.token = str_to_cstring(token)};
}
