/* Files on the database server, for the roles that COPY trusts with them. */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "catalog/pg_authid.h"
#include "common/file_perm.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/acl.h"
#include "utils/wait_event.h"

#include "core/util/compat.h"
#include "features/transfer/files/store.h"

typedef struct ServerFile
{
	StoreFile base;
	File file; /* -1 once closed */
	off_t offset;
	const char *unfinished; /* where it is being written, or NULL */
	MemoryContextCallback closer;
} ServerFile;

static NORETURN void
fail(const char *verb, const char *path)
{
	bool denied = errno == EACCES;

	ereport(
		ERROR, errcode_for_file_access(),
		errmsg("could not %s \"%s\": %m", verb, path),
		denied ?
			errhint(
				"The server opens this path, as its own operating system user.") :
			0);
}

static void
authorize(const Store *store, StoreAccess access)
{
	bool reads = access == STORE_READ;

	if (store->server != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a foreign server applies only to an s3:// location"));
	if (!has_privs_of_role(GetUserId(), reads ? ROLE_PG_READ_SERVER_FILES :
												ROLE_PG_WRITE_SERVER_FILES))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to %s files on the server",
					   reads ? "read" : "write"),
				errhint("That takes the privileges of the role %s.",
						reads ? "pg_read_server_files" :
								"pg_write_server_files"));
}

/* Returns the path's mode and sets *size.  Returns 0 if nothing is there. */
static mode_t
examine(const char *path, int64 *size)
{
	struct stat status = {0};

	if (stat(path, &status) != 0 && errno != ENOENT && errno != ENOTDIR)
		fail("stat", path);
	*size = status.st_size;
	return status.st_mode;
}

static int64
file_size(const Store *store, const char *name)
{
	int64 size;

	return S_ISREG(examine(store_path(store, name), &size)) ? size : -1;
}

static List *
list_folder(const Store *store, const char *folder, const char *prefix)
{
	const char *path = store_path(store, folder);
	List *names = NIL;
	const struct dirent *entry;
	DIR *directory;
	int64 size;

	if (!S_ISDIR(examine(path, &size)))
		return NIL;
	directory = AllocateDir(path);
	while ((entry = ReadDir(directory, path)) != NULL)
	{
		const char *name = entry->d_name;
		mode_t mode;

		if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
			strncmp(name, prefix, strlen(prefix)) != 0)
			continue;
		mode = examine(psprintf("%s/%s", path, name), &size);
		names = lappend(names,
						psprintf("%s%s", name, S_ISDIR(mode) ? "/" : ""));
	}
	FreeDir(directory);
	return names;
}

static void
close_file(void *context)
{
	ServerFile *file = context;

	if (file->file >= 0)
		FileClose(file->file);
	if (file->unfinished != NULL)
		(void) unlink(file->unfinished);
	file->file = -1;
}

static ServerFile *
open_path(const char *path, int flags)
{
	ServerFile *file = palloc(sizeof(ServerFile));

	*file = (ServerFile){{&server_store, path},
						 PathNameOpenFile(path, flags | PG_BINARY),
						 .closer = {close_file, file}};
	if (file->file < 0)
		fail("open", path);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &file->closer);
	return file;
}

static char *
resolve_links(const char *path)
{
	char *resolved = palloc(PATH_MAX);

	if (realpath(path, resolved) == NULL)
		fail("open", path);
	return resolved;
}

static StoreFile *
open_file(const Store *store, const char *name)
{
	const char *path = store_path(store, name);
	const char *resolved = resolve_links(path);
	const char *root = resolve_links(store_path(store, ""));

	if (strcmp(root, "/") != 0 && !path_is_prefix_of_path(root, resolved))
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("\"%s\" is a link that leads outside \"%s\"", path,
					   store->location));

	/* A pipe or a device could keep us waiting for ever. */
	if (file_size(store, name) < 0)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a regular file", path));
	return &open_path(path, O_RDONLY)->base;
}

static int
read_file(StoreFile *base, char *buffer, int size)
{
	ServerFile *file = (ServerFile *) base;
	int count = (int) FileRead(file->file, buffer, size, file->offset,
							   WAIT_EVENT_COPY_FILE_READ);

	if (count < 0)
		fail("read", base->path);
	file->offset += count;
	return count;
}

/* Creates the path's missing folders, and syncs the parent of each. */
static void
make_folder_of(const char *path)
{
	char *folder = pstrdup(path);
	int64 size;

	get_parent_directory(folder);
	if (examine(folder, &size) != 0)
		return;
	check_stack_depth();
	make_folder_of(folder);
	if (MakePGDirectory(folder) != 0 && errno != EEXIST)
		fail("create", folder);
	get_parent_directory(folder);
	(void) fsync_fname_ext(folder, true, false, ERROR);
}

static StoreFile *
create_file(const Store *store, const char *name)
{
	const char *path = store_path(store, name);
	ServerFile *file;

	make_folder_of(path);
	file = open_path(psprintf("%s" UNFINISHED_SUFFIX, path),
					 O_WRONLY | O_CREAT | O_TRUNC);
	file->unfinished = file->base.path;
	file->base.path = path;
	return &file->base;
}

static void
write_file(StoreFile *base, Str bytes)
{
	ServerFile *file = (ServerFile *) base;

	if (bytes.len > 0 &&
		FileWrite(file->file, (char *) bytes.data, bytes.len, file->offset,
				  WAIT_EVENT_COPY_FILE_WRITE) != bytes.len)
		fail("write", base->path);
	file->offset += bytes.len;
}

static void
finish_file(StoreFile *base)
{
	ServerFile *file = (ServerFile *) base;

	(void) durable_rename(file->unfinished, base->path, ERROR);
	file->unfinished = NULL;
	close_file(file);
}

static void
remove_file(const Store *store, const char *name)
{
	(void) durable_unlink(store_path(store, name), ERROR);
}

static void *
prepare_discard(const Store *store, const char *name)
{
	return store_path(store, name);
}

/* A folder is removed only if it is empty. */
static bool
discard_path(const void *path)
{
	return remove(path) == 0 || errno == ENOENT;
}

const StoreMethods server_store = {
	.authorize = authorize,
	.size = file_size,
	.list = list_folder,
	.open = open_file,
	.read = read_file,
	.create = create_file,
	.write = write_file,
	.finish = finish_file,
	.remove = remove_file,
	.prepare_discard = prepare_discard,
	.discard = discard_path,
};
