/*
 * Files that other programs leave among data files.
 *
 * List only names that are known to hold no data.  A stray file that is
 * imported by mistake ends in an error, but a data file that is skipped is
 * lost silently.
 */
#include "postgres.h"

#include <fnmatch.h>

#include "features/transfer/files/markers.h"

static const char *const patterns[] = {
	/* Hadoop, Spark and EMR */
	MARKER_SUCCESS,
	MARKER_WORK_FOLDER,
	"_spark_metadata/",
	"*.crc",
	"*_$folder$",
	/* macOS */
	".DS_Store",
	"._*",
	"__MACOSX/",
	/* Windows */
	"Thumbs.db",
	"desktop.ini",
	/* Git and Jupyter */
	".git/",
	".gitattributes",
	".gitignore",
	".gitkeep",
	".keep",
	".ipynb_checkpoints/",
};

/* Databricks ends its markers with the number of a transaction. */
static bool
is_numbered(const char *name, const char *stem)
{
	size_t length = strlen(stem);

	return strncmp(name, stem, length) == 0 &&
		   name[length + strspn(name + length, "0123456789")] == '\0';
}

bool
is_marker(const char *name)
{
	for (int i = 0; i < (int) lengthof(patterns); i++)
	{
		if (fnmatch(patterns[i], name, FNM_PATHNAME) == 0)
			return true;
	}
	return is_numbered(name, "_started_") || is_numbered(name, "_committed_");
}
