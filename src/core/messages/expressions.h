/*
 * DynamoDB's texts for expressions and their placeholders.  Those that end in
 * _OLDER belong to its older validation layer: see core/request/validation.h.
 */
#ifndef DYNAMO_MESSAGES_EXPRESSIONS_H
#define DYNAMO_MESSAGES_EXPRESSIONS_H

#include "core/messages/common.h"

/* Parameters that do not go together. */
#define MSG_MIXED_PARAMETERS \
	"Can not use both expression and non-expression parameters in the same " \
	"request: Non-expression parameters: {%s} Expression parameters: {%s}"
#define MSG_STRAY_NAMES \
	"ExpressionAttributeNames can only be specified when using expressions"
#define MSG_STRAY_VALUES \
	"ExpressionAttributeValues can only be specified when using expressions"
#define MSG_STRAY_VALUES_OLDER MSG_STRAY_VALUES ": %s %s null"

/* Placeholders.  Most of these first take the parameter's name. */
#define MSG_NO_PLACEHOLDERS "%s must not be empty"
#define MSG_PLACEHOLDER_TOO_LONG \
	"%s contains invalid key: The expression attribute map contains a key " \
	"that is too long; size of key: %d"
#define MSG_PLACEHOLDER_SYNTAX \
	"%s contains invalid key: Syntax error; key: \"%.*s\""
#define MSG_PLACEHOLDER_VALUE "%s contains invalid value: %s for key %.*s"
#define MSG_PLACEHOLDER_EMPTY_NAME "Empty attribute name provided"
#define MSG_PLACEHOLDERS_UNUSED \
	"Value provided in %s unused in expressions: keys: {%s}"
#define MSG_PLACEHOLDERS_TOO_LARGE \
	"Combined size of ExpressionAttributeNames and " \
	"ExpressionAttributeValues exceeds max size"

/* This leads the texts of the next two groups. */
#define MSG_INVALID_EXPRESSION "Invalid %s: "

/* An expression's text. */
#define MSG_EXPRESSION_EMPTY "The expression can not be empty;"
#define MSG_UPDATE_TOO_LONG \
	"Expression size has exceeded the maximum allowed size;"
#define MSG_EXPRESSION_TOO_LONG MSG_UPDATE_TOO_LONG " expression size: %d"
#define MSG_SYNTAX "Syntax error; token: \"%s\", near: \"%.*s\""
#define MSG_UNDEFINED_NAME \
	"An expression attribute name used in the document path is not " \
	"defined; attribute name: %.*s"
#define MSG_UNDEFINED_VALUE \
	"An expression attribute value used in expression is not defined; " \
	"attribute value: %.*s"
#define MSG_RESERVED_WORD \
	"Attribute name is a reserved keyword; reserved keyword: %.*s"
#define MSG_LIST_INDEX_RANGE \
	"List index is not within the allowable range; index: [%s]"
#define MSG_UNKNOWN_FUNCTION "Invalid function name; function: %.*s"
#define MSG_FOREIGN_FUNCTION \
	"The function is not allowed in %s expression; function: %.*s"
#define MSG_MISPLACED_FUNCTION \
	"The function is not allowed to be used this way in an expression; " \
	"function: %.*s"
#define MSG_WRONG_ARITY \
	"Incorrect number of operands for operator or function; operator or " \
	"function: %.*s, number of operands: %d"
#define MSG_REDUNDANT_PARENTHESES "The expression has redundant parentheses;"
#define MSG_TOO_MANY_OPERATORS \
	"The expression contains too many operators; operator count: %d"
#define MSG_REPEATED_SECTION \
	"The \"%s\" section can only be used once in an update expression;"

/* Operands and paths. */
#define MSG_OPERAND_TYPE \
	"Incorrect operand type for operator or function; operator or " \
	"function: %s, operand type: %s"
#define MSG_ACTION_OPERAND_TYPE \
	"Incorrect operand type for operator or function; operator: %s, " \
	"operand type: %s, typeSet: ALLOWED_FOR_%s_OPERAND"
#define MSG_PATH_REQUIRED \
	"Operator or function requires a document path; operator or function: %s"
#define MSG_PATH_TOO_DEEP \
	"The document path has too many nesting levels; nesting levels: %d"
#define MSG_SAME_OPERANDS \
	"The first operand must be distinct from the remaining operands for " \
	"this operator or function; operator: %s, first operand: %s"
#define MSG_BAD_BOUNDS \
	"The BETWEEN operator requires %s; lower bound operand: AttributeValue: " \
	"{%s:%s}, upper bound operand: AttributeValue: {%s:%s}"
#define BOUNDS_OF_ONE_TYPE "same data type for lower and upper bounds"
#define BOUNDS_IN_ORDER \
	"upper bound to be greater than or equal to lower bound"
#define MSG_UNKNOWN_TYPE_NAME \
	"Invalid attribute type name found; type: %s, valid types: { " \
	"B,NULL,SS,BOOL,L,BS,N,NS,S,M }"
#define MSG_TOO_MANY_CANDIDATES \
	"The IN operator is provided with too many operands; number of " \
	"operands: %d"
#define MSG_PATHS_CLASH \
	"Two document paths %s with each other; must remove or rewrite one of " \
	"these paths; path one: %s, path two: %s"

/* An update that does not fit the item. */
#define MSG_UPDATE_TOO_LARGE \
	"Item size to update has exceeded the maximum allowed size"
#define MSG_UPDATE_WRONG_TYPE \
	"An operand in the update expression has an incorrect data type"
#define MSG_LEGACY_UPDATE_WRONG_TYPE "Type mismatch for attribute to update"
#define MSG_UPDATE_MISSING_OPERAND \
	"The provided expression refers to an attribute that does not exist in " \
	"the item"
#define MSG_UPDATE_BAD_PATH \
	"The document path provided in the update expression is invalid for update"

#endif
