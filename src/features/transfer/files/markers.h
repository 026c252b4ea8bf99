/* Files that other programs leave among data files, and that hold no items. */
#ifndef DYNAMO_TRANSFER_FILES_MARKERS_H
#define DYNAMO_TRANSFER_FILES_MARKERS_H

/* Hadoop and Spark write into the first, and add the second when done. */
#define MARKER_WORK_FOLDER "_temporary/"
#define MARKER_SUCCESS "_SUCCESS"

/* name is an entry of a folder, as store_list() gives it. */
extern bool is_marker(const char *name);

#endif
