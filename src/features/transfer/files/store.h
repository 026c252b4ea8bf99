/*
 * Named files under a location: a path on the server, an s3:// URL, or a large
 * object.
 *
 * A name is relative, with "/" between its parts; "" is the location itself.
 * An open file outlives transactions, and is closed with the memory context
 * that was current when it was opened.
 */
#ifndef DYNAMO_TRANSFER_FILES_STORE_H
#define DYNAMO_TRANSFER_FILES_STORE_H

#include "nodes/pg_list.h"

#include "core/util/str.h"

typedef struct StoreMethods StoreMethods;

typedef enum StoreAccess
{
	STORE_READ,
	STORE_WRITE
} StoreAccess;

typedef struct Store
{
	const StoreMethods *methods;
	const char *location; /* with no slash at its end */
	const char *server;	  /* the foreign server with S3's address, or NULL */
	bool is_folder;		  /* it was given with a final slash */
} Store;

/* Each kind of store puts this first in a struct of its own. */
typedef struct StoreFile
{
	const StoreMethods *methods;
	const char *path; /* for messages */
	const char *etag; /* S3's, once opened or finished; or NULL */
} StoreFile;

struct StoreMethods
{
	/* Raises an error unless the current user has the access. */
	void (*authorize)(const Store *store, StoreAccess access);

	/* Returns -1 if there is no file of that name.  A folder is not a file. */
	int64 (*size)(const Store *store, const char *name);

	/*
	 * Returns the names directly in a folder that start with the prefix, in
	 * any order.  A subfolder's name ends in "/".
	 */
	List *(*list)(const Store *store, const char *folder, const char *prefix);

	/* Reading starts at the beginning, and returns 0 only at the end. */
	StoreFile *(*open)(const Store *store, const char *name);
	int (*read)(StoreFile *file, char *buffer, int size);

	/* The file appears, whole and durable, only when it is finished. */
	StoreFile *(*create)(const Store *store, const char *name);
	void (*write)(StoreFile *file, Str bytes);
	void (*finish)(StoreFile *file);

	void (*remove)(const Store *store, const char *name);

	/*
	 * These remove a file after an error, when it is too late to read a
	 * catalog or to raise another error.  prepare_discard() runs beforehand,
	 * and discard() takes its result.
	 */
	void *(*prepare_discard)(const Store *store, const char *name);
	bool (*discard)(const void *prepared);
};

#define OBJECT_SCHEME "lo:"

/* This suffix is on the name of a server file while it is being written. */
#define UNFINISHED_SUFFIX ".unfinished"

static inline bool
store_is_folder(const char *name)
{
	Assert(name[0] != '\0');
	return name[strlen(name) - 1] == '/';
}

extern const StoreMethods server_store;
extern const StoreMethods s3_store;
extern const StoreMethods object_store;

/*
 * This checks privileges, so a job calls it at every step.  server may be
 * NULL.
 */
extern Store *store_open(const char *location, const char *server,
						 StoreAccess access);

/* Returns a store for the folder that holds the location. */
extern Store *store_parent(const Store *store);

/*
 * Returns a file's full path.  Refuses a name that leads out of the location.
 */
extern char *store_path(const Store *store, const char *name);

/* See StoreMethods. */
extern int64 store_size(const Store *store, const char *name);
extern List *store_list(const Store *store, const char *folder,
						const char *prefix); /* sorted */
extern StoreFile *store_open_file(const Store *store, const char *name);
extern int store_read(StoreFile *file, char *buffer, int size);
extern StoreFile *store_create_file(const Store *store, const char *name);
extern void store_write(StoreFile *file, Str bytes);
extern void store_finish(StoreFile *file);
extern void store_remove(const Store *store, const char *name);

/*
 * A draft lists files and folders that are removed when the current memory
 * context is, unless store_draft_keep() was called.  The latest is removed
 * first.  If one cannot be removed, it stays, and so do all that were added
 * before it.
 */
typedef struct StoreDraft StoreDraft;

extern StoreDraft *store_draft_begin(const Store *store);
extern void store_draft_add(StoreDraft *draft, const char *name);
extern void store_draft_keep(StoreDraft *draft);

#endif
