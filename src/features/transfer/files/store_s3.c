/*
 * Objects in S3, as files.
 *
 * An object travels in parts, each a request that can be tried again alone,
 * and a file holds one part at a time.  Every request looks up the credentials
 * afresh, so temporary ones can be renewed while a file is open.
 */
#include "postgres.h"

#include "common/md5.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"

#include "core/item/binary.h"
#include "features/remote/xml.h"
#include "features/transfer/files/store.h"
#include "features/transfer/remote/s3.h"

/* S3 takes parts of 5 MB or more, and at most 10,000 of them. */
#define PART_BYTES (8 * 1024 * 1024)
#define MAX_PARTS 10000

/* Even the reply for a short part needs room for an error's XML. */
#define ERROR_BYTES (64 * 1024)

#define BINARY_CONTENT \
	((Header){STR("content-type"), STR("application/octet-stream")})

typedef struct S3File
{
	StoreFile base;
	const char *server;
	S3Url url;
	MemoryContext memory;
	MemoryContext request_memory;

	/* For reading. */
	int64 size;
	int64 fetched;
	Str unread; /* in request_memory */

	/* For writing. */
	char *part;
	int part_length;
	const char *upload_id; /* encoded; NULL until a part is sent */
	int part_count;
	StringInfoData part_list;
	RemoteRequest abort; /* its query is NULL unless an upload is open */
	MemoryContextCallback aborter;
} S3File;

static NORETURN void
raise_unexpected(const RemoteRequest *request, const char *what)
{
	remote_request_fail(request,
						&(OutboundReply){.failure = what, .hopeless = true},
						(Str){0}, (Str){0});
}

static Str
required_header(const RemoteRequest *request, const OutboundReply *reply,
				const char *name)
{
	Str value = outbound_header(reply, name);

	if (value.len == 0)
		raise_unexpected(request, psprintf("the reply has no %s", name));
	return value;
}

static int64
stated_size(const RemoteRequest *request, const OutboundReply *reply)
{
	Str length = required_header(request, reply, "Content-Length");

	return strtoi64(str_to_cstring(length), NULL, 10);
}

/* Copies the ETag into the file's memory, without its quotes. */
static char *
keep_etag(const S3File *file, Str etag)
{
	if (etag.len >= 2 && etag.data[0] == '"')
		etag = (Str){etag.data + 1, etag.len - 2};
	pg_verifymbstr(etag.data, etag.len, false);
	return MemoryContextStrdup(file->memory, str_to_cstring(etag));
}

static void
authorize(const Store *store, StoreAccess access)
{
	(void) s3_parse_url(store->location);
	(void) s3_open_server(store->server);
}

/*
 * Adds the names in a page of a listing.  Leaves out the folder itself, which
 * some tools store as an empty object.  A Prefix element is a folder, unless
 * it echoes the request's own prefix.
 */
static List *
add_names(List *names, Str xml, const char *element, Str folder)
{
	bool folders_only = strcmp(element, "Prefix") == 0;
	Str key;

	while ((key = xml_next_element(&xml, element)).data != NULL)
	{
		pg_verifymbstr(key.data, key.len, false);
		if (key.len > folder.len && str_starts_with(key, folder) &&
			(!folders_only || store_is_folder(key.data)))
			names = lappend(names, pstrdup(key.data + folder.len));
	}
	return names;
}

static List *
list_objects(const Store *store, const char *folder, const char *name_prefix)
{
	S3Url url = s3_parse_url(store_path(store, folder));
	Str prefix = str_from_cstring(url.key);
	const char *continuation = "";
	List *names = NIL;

	if (prefix.len > 0 && prefix.data[prefix.len - 1] != '/')
		prefix = str_from_cstring(psprintf("%s/", url.key));
	for (;;)
	{
		RemoteRequest request = s3_request(store->server, "GET",
										   (S3Url){url.bucket, ""}, "list");
		Str page;
		Str token;

		request.query = psprintf("%sdelimiter=%%2F&list-type=2&prefix=%s%s",
								 continuation, s3_encode(prefix),
								 s3_encode(str_from_cstring(name_prefix)));
		page = s3_send(&request).body;
		names = add_names(names, page, "Key", prefix);
		names = add_names(names, page, "Prefix", prefix);
		if (str_is(xml_element(page, "IsTruncated"), "false"))
			return names;

		token = xml_element(page, "NextContinuationToken");
		if (token.len == 0)
			raise_unexpected(&request, "the reply is not a list of objects");
		continuation = psprintf("continuation-token=%s&", s3_encode(token));
	}
}

/*
 * Under a policy that is scoped to a prefix, S3 answers 403 for a missing
 * object, or for the key that names the folder.  A listing can still tell
 * whether the object exists.
 */
static bool
listing_shows_no_object(const Store *store, const char *name)
{
	Store object = {store->methods, store_path(store, name), store->server};
	const char *last = strrchr(object.location, '/') + 1;
	ListCell *cell;

	if (name[0] == '\0' && list_objects(store, "", "") != NIL)
		return true;
	foreach(cell, list_objects(store_parent(&object), "", last))
	{
		if (strcmp(lfirst(cell), last) == 0)
			return false;
	}
	return true;
}

static int64
object_size(const Store *store, const char *name)
{
	S3Url url = s3_parse_url(store_path(store, name));
	RemoteRequest request = s3_request(store->server, "HEAD", url, "find");
	OutboundReply reply;

	if (url.key[0] == '\0')
		return -1;
	reply = s3_try(&request);
	if (reply.status == 404 ||
		(reply.status == 403 && listing_shows_no_object(store, name)))
		return -1;
	s3_require_success(&request, reply);
	return stated_size(&request, &reply);
}

static S3File *
new_file(const Store *store, const char *name)
{
	S3File *file = palloc(sizeof(S3File));
	const char *path = store_path(store, name);

	*file = (S3File){
		.base = {&s3_store, path},
		.server = store->server ? pstrdup(store->server) : NULL,
		.url = s3_parse_url(path),
		.memory = CurrentMemoryContext,
		.request_memory = AllocSetContextCreate(CurrentMemoryContext,
												"dynamo S3 request",
												ALLOCSET_DEFAULT_SIZES),
	};
	return file;
}

static void
run_request(S3File *file, void (*work)(S3File *file))
{
	MemoryContext outer = MemoryContextSwitchTo(file->request_memory);

	MemoryContextReset(file->request_memory);
	work(file);
	MemoryContextSwitchTo(outer);
}

static void
fetch_head(S3File *file)
{
	RemoteRequest request = s3_request(file->server, "HEAD", file->url,
									   "open");
	OutboundReply reply = s3_probe(&request);

	if (reply.status == 404)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
				errmsg("could not open \"%s\": no such object",
					   file->base.path));
	file->size = stated_size(&request, &reply);
	file->base.etag = keep_etag(file,
								required_header(&request, &reply, "ETag"));
}

static StoreFile *
open_object(const Store *store, const char *name)
{
	S3File *file = new_file(store, name);

	run_request(file, fetch_head);
	return &file->base;
}

/* If-Match keeps us from joining parts of two versions of the object. */
static void
fetch_part(S3File *file)
{
	RemoteRequest request = s3_request(file->server, "GET", file->url, "read");
	int length = (int) Min(file->size - file->fetched, PART_BYTES);
	char *range = psprintf("bytes=" INT64_FORMAT "-" INT64_FORMAT,
						   file->fetched, file->fetched + length - 1);
	char *etag = psprintf("\"%s\"", file->base.etag);

	request.headers[0] = (Header){STR("range"), str_from_cstring(range)};
	request.headers[1] = (Header){STR("if-match"), str_from_cstring(etag)};
	request.max_reply_bytes = Max(length, ERROR_BYTES);
	file->unread = s3_send(&request).body;
	if (file->unread.len != length)
		raise_unexpected(&request, "the reply is not the range asked for");
	file->fetched += length;
}

static int
read_object(StoreFile *base, char *buffer, int size)
{
	S3File *file = (S3File *) base;

	if (file->unread.len == 0 && file->fetched == file->size)
		return 0;
	if (file->unread.len == 0)
		run_request(file, fetch_part);
	size = Min(size, file->unread.len);
	memcpy(buffer, file->unread.data, size);
	file->unread = (Str){file->unread.data + size, file->unread.len - size};
	return size;
}

/* S3 keeps the parts of an open upload, and charges for them, for ever. */
static void
abort_upload(void *context)
{
	const S3File *file = context;

	if (file->abort.query != NULL)
		(void) remote_request_in_cleanup(&file->abort);
}

static StoreFile *
create_object(const Store *store, const char *name)
{
	S3File *file = new_file(store, name);

	file->part = palloc(PART_BYTES);
	initStringInfo(&file->part_list);
	appendStringInfoString(&file->part_list, "<CompleteMultipartUpload>");
	file->aborter = (MemoryContextCallback){abort_upload, file};
	MemoryContextRegisterResetCallback(file->memory, &file->aborter);
	return &file->base;
}

static RemoteRequest
write_request(const S3File *file, const char *method, const char *query,
			  Str body)
{
	RemoteRequest request = s3_request(file->server, method, file->url,
									   "write");

	request.query = query;
	request.headers[0] = BINARY_CONTENT;
	request.body = body;
	return request;
}

/* A bucket with Object Lock refuses an upload that lacks Content-MD5. */
static Header
content_md5(Str body)
{
	char digest[MD5_DIGEST_LENGTH];
	const char *failure;

	if (!pg_md5_binary(body.data, body.len, (uint8 *) digest, &failure))
		elog(ERROR, "could not compute an MD5 checksum: %s", failure);
	return (Header){STR("content-md5"),
					binary_to_base64((Str){digest, sizeof(digest)})};
}

static char *
put_buffer(S3File *file, const char *query)
{
	RemoteRequest request = write_request(file, "PUT", query,
										  (Str){file->part,
												file->part_length});
	OutboundReply reply;

	request.headers[1] = content_md5(request.body);
	reply = s3_send(&request);
	file->part_length = 0;
	return keep_etag(file, required_header(&request, &reply, "ETag"));
}

static void
begin_upload(S3File *file)
{
	RemoteRequest request = write_request(file, "POST", "uploads=", STR(""));
	Str id = xml_element(s3_send(&request).body, "UploadId");

	if (id.len == 0)
		raise_unexpected(&request, "the reply has no UploadId");
	file->upload_id = MemoryContextStrdup(file->memory, s3_encode(id));
}

/*
 * Builds the abort request now, because after an error it is too late to look
 * up the user mapping.
 */
static void
prepare_abort(S3File *file)
{
	MemoryContext outer = MemoryContextSwitchTo(file->memory);

	file->abort = s3_request(file->server, "DELETE", file->url, "abort");
	file->abort.query = psprintf("uploadId=%s", file->upload_id);
	MemoryContextSwitchTo(outer);
}

static void
upload_part(S3File *file)
{
	int number = ++file->part_count;

	if (number > MAX_PARTS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("\"%s\" is too large to upload", file->base.path));
	if (file->upload_id == NULL)
		begin_upload(file);
	prepare_abort(file);
	appendStringInfo(&file->part_list,
					 "<Part><PartNumber>%d</PartNumber>"
					 "<ETag>\"%s\"</ETag></Part>",
					 number,
					 put_buffer(file, psprintf("partNumber=%d&uploadId=%s",
											   number, file->upload_id)));
}

static void
complete_upload(S3File *file)
{
	StringInfo list = &file->part_list;
	RemoteRequest request;
	Str etag;

	appendStringInfoString(list, "</CompleteMultipartUpload>");
	request = write_request(file, "POST",
							psprintf("uploadId=%s", file->upload_id),
							(Str){list->data, list->len});
	etag = xml_element(s3_send(&request).body, "ETag");
	if (etag.len == 0)
		raise_unexpected(&request, "the reply has no ETag");
	file->abort.query = NULL;
	file->base.etag = keep_etag(file, etag);
}

static void
upload_whole(S3File *file)
{
	file->base.etag = put_buffer(file, NULL);
}

static void
write_object(StoreFile *base, Str bytes)
{
	S3File *file = (S3File *) base;

	while (bytes.len > 0)
	{
		int taken;

		if (file->part_length == PART_BYTES)
			run_request(file, upload_part);
		taken = Min(bytes.len, PART_BYTES - file->part_length);
		memcpy(file->part + file->part_length, bytes.data, taken);
		file->part_length += taken;
		bytes = (Str){bytes.data + taken, bytes.len - taken};
	}
}

static void
finish_object(StoreFile *base)
{
	S3File *file = (S3File *) base;

	if (file->upload_id == NULL)
		run_request(file, upload_whole);
	else
	{
		run_request(file, upload_part);
		run_request(file, complete_upload);
	}
	pfree(file->part);
}

static RemoteRequest
delete_request(const Store *store, const char *name)
{
	return s3_request(store->server, "DELETE",
					  s3_parse_url(store_path(store, name)), "delete");
}

static void
remove_object(const Store *store, const char *name)
{
	RemoteRequest request = delete_request(store, name);

	(void) s3_probe(&request);
}

/* Returns NULL for a folder, since S3 has none to remove. */
static void *
prepare_discard(const Store *store, const char *name)
{
	RemoteRequest *request;

	if (store_is_folder(name))
		return NULL;
	request = palloc(sizeof(RemoteRequest));
	*request = delete_request(store, name);
	return request;
}

static bool
discard_object(const void *request)
{
	return request == NULL || remote_request_in_cleanup(request);
}

const StoreMethods s3_store = {
	.authorize = authorize,
	.size = object_size,
	.list = list_objects,
	.open = open_object,
	.read = read_object,
	.create = create_object,
	.write = write_object,
	.finish = finish_object,
	.remove = remove_object,
	.prepare_discard = prepare_discard,
	.discard = discard_object,
};
