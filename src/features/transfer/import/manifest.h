/* The manifests of an export in the layout of DynamoDB's export to S3. */
#ifndef DYNAMO_TRANSFER_IMPORT_MANIFEST_H
#define DYNAMO_TRANSFER_IMPORT_MANIFEST_H

#include "datatype/timestamp.h"

#include "core/table/definition.h"
#include "features/transfer/files/store.h"

#define MANIFEST_SUMMARY "manifest-summary.json"
#define MANIFEST_FILES "manifest-files.json"

#define ION_MESSAGE "Amazon Ion is not supported"
#define ION_HINT "Export the table as DynamoDB JSON."

typedef struct DataFile
{
	const Store *store;
	const char *name;
	int64 size;

	/* What a manifest says of it; md5 is base64, or NULL without one. */
	const char *md5;
	int64 items;
} DataFile;

typedef struct Export
{
	const Store *store;
	const char *table_id;
	bool is_incremental;
	TimestampTz from; /* of an incremental one */
	TimestampTz to;	  /* the moment whose state it leads to */
	int64 items;
} Export;

/* The store is the export's own folder. */
extern Export *manifest_read_summary(const Store *store);

/* The DataFiles, which all exist, and whose counts add up. */
extern List *manifest_read_files(const Export *export);

#endif
