/* Named files under a location. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/task/hold.h"
#include "core/util/monotonic.h"
#include "features/transfer/files/store.h"
#include "features/transfer/remote/s3.h"

/*
 * Nothing can interrupt a draft's clean-up, so it starts no removal after this
 * long.
 */
#define DISCARD_MILLISECONDS 5000

struct StoreDraft
{
	const Store *store;
	MemoryContext memory;
	List *prepared; /* the latest first */
	MemoryContextCallback discarder;
};

static const StoreMethods *
methods_for(const char *location)
{
	if (s3_is_url(location))
		return &s3_store;
	if (strncmp(location, OBJECT_SCHEME, strlen(OBJECT_SCHEME)) == 0)
		return &object_store;
	if (!is_absolute_path(location))
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("\"%s\" is neither an absolute path nor an s3:// URL",
					   location));
	return &server_store;
}

Store *
store_open(const char *location, const char *server, StoreAccess access)
{
	Store *store = palloc(sizeof(Store));
	size_t length = strlen(location);

	while (length > 0 && location[length - 1] == '/')
		length--;
	*store = (Store){methods_for(location), pnstrdup(location, length),
					 server ? pstrdup(server) : NULL, location[length] == '/'};
	store->methods->authorize(store, access);
	if (access == STORE_WRITE)
		hold_check_in_background();
	return store;
}

Store *
store_parent(const Store *store)
{
	Store *parent = palloc(sizeof(Store));
	const char *scheme_end = strstr(store->location, "://");
	const char *slash = strrchr(store->location, '/');

	*parent = *store;
	if (slash != NULL && (scheme_end == NULL || slash > scheme_end + 2))
		parent->location = pnstrdup(store->location, slash - store->location);
	return parent;
}

char *
store_path(const Store *store, const char *name)
{
	if (name[0] == '/' || strstr(psprintf("/%s/", name), "/../") != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("\"%s\" is outside \"%s\"", name, store->location));
	if (name[0] == '\0' && store->location[0] != '\0')
		return pstrdup(store->location);
	return psprintf("%s/%s", store->location, name);
}

int64
store_size(const Store *store, const char *name)
{
	if (store->is_folder && name[0] == '\0')
		return -1;
	return store->methods->size(store, name);
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

List *
store_list(const Store *store, const char *folder, const char *prefix)
{
	List *names = store->methods->list(store, folder, prefix);

	list_sort(names, compare_names);
	return names;
}

StoreFile *
store_open_file(const Store *store, const char *name)
{
	return store->methods->open(store, name);
}

int
store_read(StoreFile *file, char *buffer, int size)
{
	CHECK_FOR_INTERRUPTS();
	return file->methods->read(file, buffer, size);
}

StoreFile *
store_create_file(const Store *store, const char *name)
{
	return store->methods->create(store, name);
}

void
store_write(StoreFile *file, Str bytes)
{
	CHECK_FOR_INTERRUPTS();
	file->methods->write(file, bytes);
}

void
store_finish(StoreFile *file)
{
	file->methods->finish(file);
}

void
store_remove(const Store *store, const char *name)
{
	CHECK_FOR_INTERRUPTS();
	store->methods->remove(store, name);
}

static void
discard_draft(void *context)
{
	const StoreDraft *draft = context;
	int64 deadline = monotonic_now() + DISCARD_MILLISECONDS;
	ListCell *cell;

	foreach(cell, draft->prepared)
	{
		if (monotonic_now() > deadline ||
			!draft->store->methods->discard(lfirst(cell)))
			return;
	}
}

StoreDraft *
store_draft_begin(const Store *store)
{
	StoreDraft *draft = palloc(sizeof(StoreDraft));

	*draft = (StoreDraft){store, CurrentMemoryContext,
						  .discarder = {discard_draft, draft}};
	MemoryContextRegisterResetCallback(draft->memory, &draft->discarder);
	return draft;
}

void
store_draft_add(StoreDraft *draft, const char *name)
{
	MemoryContext outer = MemoryContextSwitchTo(draft->memory);
	const Store *store = draft->store;

	draft->prepared = lcons(store->methods->prepare_discard(store, name),
							draft->prepared);
	MemoryContextSwitchTo(outer);
}

void
store_draft_keep(StoreDraft *draft)
{
	draft->prepared = NIL;
}
