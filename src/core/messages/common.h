/*
 * DynamoDB's error texts are kept in this folder, since AWS rewords them from
 * time to time.  Each is a format string, so that the compiler checks its
 * arguments.  A text of our own stays beside the code that raises it.
 *
 * This file has the leads that many texts share.
 */
#ifndef DYNAMO_MESSAGES_COMMON_H
#define DYNAMO_MESSAGES_COMMON_H

#define ONE_ERROR "1 validation error detected: "
#define BAD_PARAMETER "One or more parameter values were invalid: "
#define BAD_PARAMETER_VALUE "One or more parameter values are not valid. "

#endif
