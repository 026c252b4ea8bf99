/* Kinesis destinations, which send a table's changes to a Kinesis stream. */
#include "postgres.h"

#include "core/feature.h"
#include "core/table/definition.h"
#include "core/table/wellformed.h"
#include "features/kinesis/destination.h"
#include "features/kinesis/feature.h"
#include "features/stream/capture.h"

static bool
is_wellformed(const Json *definition)
{
	return wellformed_object(definition, KINESIS_DESTINATION, "StreamArn");
}

static const TableOption option = {.is_wellformed = is_wellformed};
static const StreamListener listener = {&kinesis_task, destinations_exist};

static void
init(void)
{
	capture_add_listener(&listener);
}

DEFINE_FEATURE(kinesis) = {
	.init = init,
	.operations = OPERATIONS(&op_enable_kinesis, &op_disable_kinesis,
							 &op_update_kinesis, &op_describe_kinesis),
	.options = OPTIONS(&option),
	.tasks = TASKS(&kinesis_task),
};
