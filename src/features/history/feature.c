/* Point-in-time recovery. */
#include "postgres.h"

#include "core/feature.h"
#include "features/history/feature.h"

DEFINE_FEATURE(history) = {
	.operations = OPERATIONS(&op_describe_continuous_backups,
							 &op_update_continuous_backups),
};
