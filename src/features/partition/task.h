/* The duties that split partitions. */
#ifndef DYNAMO_PARTITION_TASK_H
#define DYNAMO_PARTITION_TASK_H

extern int64 splits_survey_duty(void);
extern int64 splits_duty(void);

/* For the upkeep worker: resumes the splits that a restart interrupted. */
extern int64 splits_recall_duty(void);

#endif
