/* Limits the lines that a client can cause at little cost to itself. */
#ifndef DYNAMO_AUDIT_LIMIT_H
#define DYNAMO_AUDIT_LIMIT_H

/* Each kind has its own allowance, so a flood drops only its own kind. */
typedef enum AuditBudget
{
	BUDGET_UNAUTHENTICATED,
	BUDGET_DENIED,
	BUDGET_FAILED,
	BUDGET_CREDENTIALS,
	BUDGET_COUNT,
	BUDGET_UNLIMITED = BUDGET_COUNT
} AuditBudget;

extern void audit_limit_init(void);

/* Returns true if there is room for a line, or else counts it as dropped. */
extern bool audit_limit_admit(AuditBudget budget);

/* Call this with the length of each line that was admitted. */
extern void audit_limit_charge(AuditBudget budget, int bytes);

/*
 * Logs how many lines were dropped, if that is due.  Returns when this process
 * must call again, by monotonic_now(), or NEVER.
 */
extern int64 audit_limit_report(int64 now);

#endif
