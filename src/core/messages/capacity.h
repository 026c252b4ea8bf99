/* DynamoDB's texts for throttling and for Contributor Insights. */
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

#define MSG_INSIGHTS_NO_SUCH_INDEX \
	"Requested resource not found: Index: %.*s not found for table: %s"
#define MSG_INSIGHTS_INVALID_TOKEN "Invalid NextToken"

#endif
