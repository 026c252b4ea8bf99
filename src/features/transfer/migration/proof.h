/* Proves, for a cut-over, that a migration's table has every change. */
#ifndef DYNAMO_TRANSFER_MIGRATION_PROOF_H
#define DYNAMO_TRANSFER_MIGRATION_PROOF_H

#include "features/transfer/migration/step.h"

/*
 * Rules out the proof by the stream.  The first reason given is shown to the
 * user.
 */
extern void proof_require_comparison(Job *job, const char *reason);

/* Call this for each of the stream's changes, before applying it. */
extern void proof_note_change(Migration *migration,
							  const RemoteChange *change);

/* Call this at the end of each round of the stream. */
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
