/* The SQL front end. */
#include "postgres.h"

#include "core/feature.h"
#include "sql/view/key_planner.h"
#include "sql/view/stored_indexes.h"

static void
init(void)
{
	key_planner_init();
	stored_indexes_init();
}

DEFINE_FEATURE(sql) = {
	.init = init,
};
