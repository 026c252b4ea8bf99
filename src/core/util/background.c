/* What every background worker does alike. */
#include "postgres.h"

#include "miscadmin.h"
#include "portability/instr_time.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "storage/sinval.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/wait_event.h"

#include "core/util/background.h"
#include "core/util/role_settings.h"

#define RESTART_SECONDS 1

BackgroundWorker
background_describe(const char *type, const char *function, Datum argument)
{
	BackgroundWorker worker = {
		.bgw_flags = BGWORKER_SHMEM_ACCESS |
					 BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = RESTART_SECONDS,
		.bgw_library_name = "dynamo",
		.bgw_main_arg = argument,
	};

	strlcpy(worker.bgw_name, type, BGW_MAXLEN);
	strlcpy(worker.bgw_type, type, BGW_MAXLEN);
	strlcpy(worker.bgw_function_name, function, BGW_MAXLEN);
	return worker;
}

void
background_start(void)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
}

void
background_set(const char *name, const char *value)
{
	SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
}

void
background_reload(void)
{
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		role_settings_reload_files();
	}
}

void
background_handle_signals(void)
{
	if (catchupInterruptPending)
	{
		HOLD_INTERRUPTS();
		ProcessCatchupInterrupt();
		RESUME_INTERRUPTS();
	}

	/* A late timeout or recovery conflict has nothing left to cancel. */
	QueryCancelPending = false;
	CHECK_FOR_INTERRUPTS();
	background_reload();
}

void
background_wait(long milliseconds)
{
	(void) WaitLatch(MyLatch,
					 WL_LATCH_SET | WL_EXIT_ON_PM_DEATH |
						 (milliseconds >= 0 ? WL_TIMEOUT : 0),
					 milliseconds, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	background_handle_signals();
}
