/*
 * Table options: the parts of a table's definition that users choose.
 *
 * CreateTable, UpdateTable, DescribeTable, restores and replicas all run from
 * the one list of options, in the order in which they were registered.
 */
#ifndef DYNAMO_TABLE_OPTION_H
#define DYNAMO_TABLE_OPTION_H

#include "core/request/shape.h"
#include "core/table/table.h"

struct TableEstimate;

/* One creation or update of a table, as it passes through the options. */
typedef struct TableChange
{
	const Json *request; /* empty if the change comes from another region */
	bool is_creation;

	/* An option's prepare() may change these. */
	LOCKMODE lock; /* for an update to take on the table */
	bool will_be_distributed;

	/* These are set for edit() and apply().  before is NULL for a creation. */
	const Table *before;
	Json *definition;

	/* This is set for apply(), which replaces it if it stores a definition. */
	Table *after;
} TableChange;

/*
 * A setting that all replicas of a global table keep equal.  Its value is a
 * JSON object, which regions of different versions must agree on.
 */
typedef struct ReplicatedSetting
{
	const char *name;
	const Field *shape;
	Json *(*read)(const Json *definition);

	/* Provide edit() if changing the definition is enough. */
	void (*edit)(Json *definition, const Json *wanted);

	/*
	 * Otherwise provide apply(), which is not called until a new replica is
	 * filled.  If it needs more than ShareUpdateExclusiveLock, prepare()
	 * returns the lock.
	 */
	LOCKMODE (*prepare)(const Table *table, const Json *wanted);
	void (*apply)(Table *table, const Json *wanted);
} ReplicatedSetting;

/* Any member may be NULL.  Every callback runs for every table. */
typedef struct TableOption
{
	/* The option's members of CreateTable and UpdateTable requests. */
	const Field *create_fields;
	const Field *update_fields;

	/* If this is NULL, any of update_fields counts as asking for a change. */
	bool (*asks_for_change)(const Json *request);

	/* Checks the request, before anything is locked or written. */
	void (*prepare)(TableChange *change);

	/* Copies what the request asks for into the definition. */
	void (*edit)(TableChange *change);

	/* Acts on the definition, once it is stored. */
	void (*apply)(TableChange *change);

	/* Adds to a TableDescription. */
	void (*describe)(Json *description, const Table *table,
					 const struct TableEstimate *estimate);

	/*
	 * Adds to the CreateTable request for a copy of a described table: one
	 * that is restored from our backup, or else one from another server.
	 */
	void (*copy)(Json *request, const Json *description, bool from_backup);

	/*
	 * The option's member of a TableDescription.  If a copy of the table
	 * leaves the option out, the user is told.
	 */
	const char *described_as;

	/* Checks the option's members of a definition that comes from a dump. */
	bool (*is_wellformed)(const Json *definition);

	/*
	 * If both of these are NULL, each region sets the option for itself.
	 * layout_fields are members of the definition that are replicated together
	 * with the global indexes.  That is enough for an option that is a member
	 * of the definition; one that is kept elsewhere needs replicated.
	 */
	const ReplicatedSetting *replicated;
	const Field *layout_fields;
} TableOption;

/* All options' fields, to INCLUDE() in a shape. */
extern Field table_option_create_fields[];
extern Field table_option_update_fields[];
extern Field table_option_layout_fields[];

/* Call this while the library loads. */
extern void table_option_register(const TableOption *option);

/* Returns all the options, and then NULL. */
extern const TableOption *const *table_options(void);

/* Each of these calls the member of the same name, in every option. */
extern bool table_options_ask_for_change(const Json *request);
extern void table_options_prepare(TableChange *change);
extern void table_options_edit(TableChange *change);
extern void table_options_apply(TableChange *change);
extern void table_options_copy(Json *request, const Json *description,
							   bool from_backup);

#endif
