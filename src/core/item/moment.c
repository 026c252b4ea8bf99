/* Times as items hold them. */
#include "postgres.h"

#include "common/int.h"
#include "utils/datetime.h"

#include "core/item/moment.h"
#include "core/item/number.h"
#include "core/util/exception.h"
#include "core/util/wall_clock.h"

static bool
take(Str *rest, const char *any_of)
{
	if (rest->len == 0 || strchr(any_of, rest->data[0]) == NULL)
		return false;
	*rest = (Str){rest->data + 1, rest->len - 1};
	return true;
}

/* Exactly so many digits, making a number up to max. */
static bool
take_field(Str *rest, int digits, int max, int *field)
{
	*field = 0;
	for (int i = 0; i < digits; i++)
	{
		if (!take(rest, "0123456789"))
			return false;
		*field = *field * 10 + (rest->data[-1] - '0');
	}
	return *field <= max;
}

static bool
take_date(Str *rest, int64 *usecs)
{
	int year, month, day;

	if (!take_field(rest, 4, 9999, &year) || !take(rest, "-") ||
		!take_field(rest, 2, MONTHS_PER_YEAR, &month) || !take(rest, "-") ||
		month == 0 ||
		!take_field(rest, 2, day_tab[isleap(year)][month - 1], &day) ||
		day == 0)
		return false;
	*usecs = (date2j(year, month, day) - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
	return true;
}

static bool
add_fraction(Str *rest, int64 *usecs)
{
	int before = rest->len;

	for (int64 unit = USECS_PER_SEC / 10; take(rest, "0123456789"); unit /= 10)
		*usecs += (rest->data[-1] - '0') * unit;
	return rest->len < before;
}

static bool
add_time(Str *rest, int64 *usecs)
{
	int hour, minute, second;

	if (!take_field(rest, 2, 23, &hour) || !take(rest, ":") ||
		!take_field(rest, 2, 59, &minute))
		return false;
	*usecs += hour * USECS_PER_HOUR + minute * USECS_PER_MINUTE;
	if (!take(rest, ":"))
		return true;
	if (!take_field(rest, 2, 60, &second)) /* 60 is a leap second */
		return false;
	*usecs += second * USECS_PER_SEC;
	return !take(rest, ".,") || add_fraction(rest, usecs);
}

static bool
subtract_offset(Str *rest, int64 *usecs)
{
	int sign;
	int hours;
	int minutes = 0;

	if (rest->len == 0 || take(rest, "Zz"))
		return true;
	sign = rest->data[0] == '-' ? -1 : 1;
	if (!take(rest, "+-") || !take_field(rest, 2, 23, &hours))
		return false;
	if ((take(rest, ":") || rest->len > 0) &&
		!take_field(rest, 2, 59, &minutes))
		return false;
	*usecs -= sign * (hours * USECS_PER_HOUR + minutes * USECS_PER_MINUTE);
	return true;
}

bool
moment_from_iso(Str text, TimestampTz *moment)
{
	if (!take_date(&text, moment))
		return false;
	if (take(&text, "Tt ") &&
		!(add_time(&text, moment) && subtract_offset(&text, moment)))
		return false;
	return text.len == 0;
}

bool
moment_from_epoch(Str number, int unit, TimestampTz *moment)
{
	int64 usecs;

	return number_scale_to_int64(number, unit, &usecs) &&
		   !pg_sub_s64_overflow(usecs, UNIX_EPOCH_OFFSET, moment) &&
		   IS_VALID_TIMESTAMP(*moment);
}

int
moment_epoch_unit(Str name)
{
	if (str_is(name, "seconds"))
		return 6;
	if (str_is(name, "milliseconds"))
		return 3;
	if (str_is(name, "microseconds"))
		return 0;
	if (str_is(name, "nanoseconds"))
		return -3;
	validation_error("epoch_unit must be seconds, milliseconds, microseconds "
					 "or nanoseconds");
}
