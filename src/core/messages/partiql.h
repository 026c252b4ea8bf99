/* DynamoDB's error texts for PartiQL. */
#ifndef DYNAMO_MESSAGES_PARTIQL_H
#define DYNAMO_MESSAGES_PARTIQL_H

#include "core/messages/common.h"

/*
 * Syntax.  Text that is no token gets the lead alone, and the rest follow it.
 */
#define MSG_MALFORMED "Statement wasn't well formed, can't be processed: "
#define MSG_EXPECTED_VERB "Expected data manipulation"
#define MSG_EXPECTED_IDENTIFIER "Expected identifier for simple path"
#define MSG_EXPECTED_TYPE_NAME "Expected type name"
#define MSG_BAD_DOT_COMPONENT "Invalid path dot component"
#define MSG_MISSING_RIGHT_SIDE \
	"Missing right-hand side expression of infix operator"
#define MSG_UNEXPECTED_KEYWORD "Unexpected keyword"
#define MSG_UNEXPECTED_OPERATOR "Unexpected operator"
#define MSG_UNEXPECTED_TERM "Unexpected term"
#define MSG_LEFTOVER_TOKEN "Unexpected token after expression"

/* Statements and their clauses. */
#define MSG_ALIASING "Aliasing is not supported"
#define MSG_BARE_TYPE_TEST "Unsupported operation: IsType"
#define MSG_LIMIT_CLAUSE "Unsupported clause: LIMIT"
#define MSG_EMPTY_COMPONENT "Path component cannot be an empty string"
#define MSG_TOO_MANY_COMPONENTS \
	"A path may contain at most 2 components in the FROM clause"
#define MSG_INSERT_INTO_INDEX \
	"FROM clause may only contain a single table name"
#define MSG_INSERT_MANY \
	"Unsupported operation: Inserting multiple items in a single statement " \
	"is not supported, use \"INSERT INTO tableName VALUE item\" instead"
#define MSG_DELETE_RETURNING \
	"Invalid returning clause: RETURNING %s %s *. Only RETURNING ALL OLD * " \
	"is allowed in DELETE statements."
#define MSG_DUPLICATE_COLUMN "Duplicate identifiers in select clause: %s"
#define MSG_PARAMETER_COUNT \
	"Number of parameters in request and statement don't match."

/* Functions.  Each text ends with a token's line, column and length. */
#define MSG_COLUMN_IS_NO_PATH "Unexpected path component at %s"
#define MSG_UNRECOGNIZED_FUNCTION "Unrecognized function: %s at %s"
#define MSG_CALL_IN_LITERAL "Unsupported data type: %s under key %s at %s"
#define MSG_SET_FUNCTION_ARITY "%s must have exactly two arguments at %s"
#define MSG_SET_FUNCTION_TARGET \
	"The first argument to %s must equal the assignment value at %s"
#define MSG_SET_FUNCTION_MEMBERS \
	"The second argument to %s must be a value with type SET at %s"

/* Literals. */
#define MSG_LITERAL_UNDER "%s under %s"
#define MSG_EMPTY_BAG "Empty bags are not supported"
#define MSG_BAG_MEMBER_TYPE \
	"Unsupported data type in Bag. DynamoDB only supports either numbers or " \
	"strings in bags"
#define MSG_SUBSCRIPT_RANGE \
	"List index is not within the allowable range; index: [%.*s]"

/* Keys. */
#define MSG_WHERE_NEEDS_KEY \
	"Where clause does not contain a mandatory equality on all key attributes"
#define MSG_INSERT_NEEDS_KEY \
	"Key attribute should be present in the item: Key %.*s"
#define MSG_STATEMENT_KEY_TYPE \
	"Key attribute's data type should match its data type in table's " \
	"schema: Key %.*s"
#define MSG_STATEMENT_KEY_NOT_SCALAR \
	"Key value must be of type S, N, or B. Key name: %.*s, Key type: %s"
#define MSG_OVERLAPPING_BRANCHES \
	"Overlapping conditions with range keys are not supported in where clause"
#define MSG_TOO_MANY_READS \
	"Too many decomposed read operations for a given query."
#define MSG_KEY_IN_OR_FILTER \
	"Filter Expression can only contain non-primary key attributes: Primary " \
	"key attribute: %.*s"
#define MSG_DUPLICATE_ITEM "Duplicate primary key exists in table"

/* ORDER BY. */
#define MSG_ORDER_NEEDS_WHERE \
	"Must have WHERE clause in the statement when using ORDER BY clause."
#define MSG_ORDER_NEEDS_PARTITION \
	"Must have at least one non-optional hash key condition in WHERE clause " \
	"when using ORDER BY clause."
#define MSG_ORDER_BY_PARTITION_FIRST \
	"Must have hash key in ORDER BY clause when more than one hash key " \
	"condition specified in WHERE clause."
#define MSG_ORDER_BY_NON_KEY \
	"Variable reference %s in ORDER BY clause must be part of the primary key"

/* Indexes.  Query words some of the same faults differently. */
#define MSG_WRITE_TO_INDEX "This operation is not supported on an index"
#define MSG_SELECT_NO_SUCH_INDEX "The table does not have the specified index"
#define MSG_SELECT_CONSISTENT_GLOBAL \
	"Strongly consistent read is not supported on Global Secondary Indexes"
#define MSG_SELECT_MULTI_ATTRIBUTE \
	"PartiQL statements cannot be executed on tables with multi-attribute " \
	"HASH keys or multi-attribute RANGE keys."

/* NextToken. */
#define MSG_NEXT_TOKEN_INVALID "Invalid NextToken"
#define MSG_NEXT_TOKEN_MISMATCH "NextToken does not match request"

/* Batches and transactions. */
#define MSG_SELECT_NEEDS_KEY \
	"Select statements within %s must specify the primary key in the where " \
	"clause."
#define MSG_BATCH_MIXED \
	"Read and write requests together in the same batch is not supported."
#define MSG_TRANSACTION_MIXED \
	"ExecuteTransaction API does not support both read and write operations " \
	"in the same request."
#define MSG_EXISTS_MISPLACED \
	"EXISTS can only be used in ExecuteTransaction write requests."

/* The first of these leads each of the others. */
#define MSG_IN_STATEMENT "Validation failed in TransactStatements[%d]: %s"
#define MSG_TRANSACTION_RETURNING \
	"RETURNING clause is not supported in ExecuteTransaction."
#define MSG_TRANSACTION_INDEX \
	"Reads on indices are not supported within transactions."
#define MSG_EXISTS_NEEDS_CONDITION \
	"EXISTS() must contain a single item read with additional condition"

#endif
