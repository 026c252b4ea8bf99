/* DynamoDB's texts for requests that are throttled. */
#ifndef DYNAMO_MESSAGES_CAPACITY_H
#define DYNAMO_MESSAGES_CAPACITY_H

#define MSG_TABLE_PROVISIONED \
	"The level of configured provisioned throughput for the table was " \
	"exceeded. Consider increasing your provisioning level with the " \
	"UpdateTable API."
#define MSG_INDEX_PROVISIONED \
	"The level of configured provisioned throughput for one or more global " \
	"secondary indexes of the table was exceeded. Consider increasing your " \
	"provisioning level for the under-provisioned global secondary indexes " \
	"with the UpdateTable API."
#define MSG_ON_DEMAND_MAXIMUM \
	"Throughput exceeds the maximum OnDemandThroughput configured on table " \
	"or index"

/* DynamoDB's own message goes on to say that it is scaling the table. */
#define MSG_TABLE_ON_DEMAND \
	"Throughput exceeds the current capacity of your table or index. If " \
	"exceptions persist, check if you have a hot key."
#define MSG_INDEX_ON_DEMAND \
	"Throughput exceeds the current capacity for one or more global " \
	"secondary indexes."

#endif
