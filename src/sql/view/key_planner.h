/* Lets conditions on a view's keys use the table's primary key. */
#ifndef DYNAMO_SQL_VIEW_KEY_PLANNER_H
#define DYNAMO_SQL_VIEW_KEY_PLANNER_H

extern void key_planner_init(void);

#endif
