/*
 * A large object as a store of one file, at "lo:" and its OID.  That is how a
 * client sends a file: psql has \lo_import.
 *
 * The server's own functions check the privileges, at every read.
 */
#include "postgres.h"

#include "libpq/libpq-fs.h"
#include "utils/builtins.h"

#include "core/util/compat.h"
#include "core/util/statement.h"
#include "features/transfer/files/store.h"

typedef struct ObjectFile
{
	StoreFile base;
	Oid object;
	int64 offset;

	/* Where a read puts its bytes. */
	char *buffer;
	int count;
} ObjectFile;

static Oid
object_of(const Store *store)
{
	return DatumGetObjectId(
		DirectFunctionCall1(oidin, CStringGetDatum(store->location +
												   strlen(OBJECT_SCHEME))));
}

static int64
object_size(const Store *store, const char *name)
{
	Arguments arguments = {0};
	int64 size = -1;

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(object_of(store)));
	argument_add(&arguments, INT4OID, Int32GetDatum(INV_READ));
	argument_add(&arguments, INT4OID, Int32GetDatum(SEEK_END));
	if (name[0] == '\0')
		statement_run("SELECT pg_catalog.lo_lseek64(handle, 0, $3), "
					  "pg_catalog.lo_close(handle) "
					  "FROM pg_catalog.lo_open($1, $2) handle",
					  &arguments, collect_int64, &size);
	return size;
}

static void
authorize(const Store *store, StoreAccess access)
{
	if (access != STORE_READ || store->server != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a large object can only be read, and with no foreign "
					   "server"));
	(void) object_size(store, "");
}

static List *
list_nothing(const Store *store, const char *folder, const char *prefix)
{
	return NIL;
}

static StoreFile *
open_object(const Store *store, const char *name)
{
	ObjectFile *file = palloc(sizeof(ObjectFile));

	*file = (ObjectFile){{&object_store, store_path(store, name)},
						 object_of(store)};
	return &file->base;
}

static bool
copy_bytes(TupleTableSlot *row, void *context)
{
	ObjectFile *file = context;
	const bytea *bytes = DatumGetByteaPP(row->tts_values[0]);

	file->count = (int) VARSIZE_ANY_EXHDR(bytes);
	memcpy(file->buffer, VARDATA_ANY(bytes), file->count);
	return true;
}

static int
read_object(StoreFile *base, char *buffer, int size)
{
	ObjectFile *file = (ObjectFile *) base;
	Arguments arguments = {0};

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(file->object));
	argument_add(&arguments, INT8OID, Int64GetDatum(file->offset));
	argument_add(&arguments, INT4OID, Int32GetDatum(size));
	file->buffer = buffer;
	statement_run("SELECT pg_catalog.lo_get($1, $2, $3)", &arguments,
				  copy_bytes, file);
	file->offset += file->count;
	return file->count;
}

const StoreMethods object_store = {authorize, object_size, list_nothing,
								   open_object, read_object};
