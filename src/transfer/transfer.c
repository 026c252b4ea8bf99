/* Makes this folder's jobs and operations known to the layers below. */
#include "postgres.h"

#include "transfer/backup.h"
#include "transfer/export.h"
#include "transfer/import.h"
#include "transfer/migration.h"
#include "transfer/snapshot.h"
#include "transfer/transfer.h"

static const JobKind *const job_kinds[] = {
	&import_job, &migration_job, &export_job, &backup_job, &restore_job, NULL,
};

void
transfer_init(void)
{
	snapshots_init();
	jobs_init(job_kinds);
	operation_register(import_operations);
	operation_register(export_operations);
	operation_register(backup_operations);
}
