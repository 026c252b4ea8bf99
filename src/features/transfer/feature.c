/* Makes this folder's jobs and operations known to the layers below. */
#include "postgres.h"

#include "features/transfer/backup/backup.h"
#include "features/transfer/export/export.h"
#include "features/transfer/feature.h"
#include "features/transfer/import/import.h"
#include "features/transfer/migration/migration.h"
#include "features/transfer/snapshot.h"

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
