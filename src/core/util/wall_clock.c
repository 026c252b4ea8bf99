/* Times as other programs read them. */
#include "postgres.h"

#include "core/util/wall_clock.h"

char *
wall_clock_in_iso(TimestampTz time)
{
	pg_time_t seconds = timestamptz_to_time_t(time);
	char text[64];

	pg_strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", pg_gmtime(&seconds));
	return pstrdup(text);
}
