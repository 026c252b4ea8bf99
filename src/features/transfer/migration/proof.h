/* Proves, for a cut-over, that a migration's table has every change. */
#ifndef DYNAMO_TRANSFER_MIGRATION_PROOF_H
#define DYNAMO_TRANSFER_MIGRATION_PROOF_H

#include "features/transfer/migration/step.h"

/* Leaves only the proof by comparison.  The first reason is shown to the user.
 */
extern void proof_require_comparison(Job *job, const char *reason);

/* Takes each of the stream's changes, before it is applied. */
extern void proof_note_change(Migration *migration,
							  const RemoteChange *change);

/* Takes the end of each round of the stream. */
extern void proof_note_round(const Migration *migration);

/* Has a comparison begun, and not been given up? */
extern bool proof_is_comparing(const Job *job);

/*
 * Works on the proof, once the copy is done and the cut-over has been asked
 * for.  Returns the pause before the next step, or else JOB_DONE, with the
 * proof in the job's details.
 */
extern long proof_advance(Migration *migration);

#endif
