/* Tells Linux which processes should get a core soon after they wake. */
#ifndef DYNAMO_HTTP_SCHEDULING_H
#define DYNAMO_HTTP_SCHEDULING_H

/* Asks to go before a process that is running.  This suits an HTTP worker. */
extern void scheduling_go_first(void);

/* Asks to let a running process finish its turn.  This suits an executor. */
extern void scheduling_wait_for_turn(void);

#endif
