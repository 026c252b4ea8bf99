/*
 * Custom settings that earlier work has left behind in this process.
 *
 * PostgreSQL makes a placeholder for a name such as app.tenant when it is
 * first set, and never removes it.  current_setting() then finds it empty
 * instead of missing.  In a worker, that would let one role's setting change
 * what another's row policy decides.  So we hide such a placeholder for a
 * while, under a name that nobody can ask for.
 */
#include "postgres.h"

#include "utils/guc_tables.h"
#include "utils/memutils.h"

#include "core/util/compat.h"
#include "core/util/placeholder.h"

/*
 * A placeholder cannot come back if the work has set its name meanwhile.  Work
 * that keeps doing so must not use up memory, so the hiding then stops.
 */
#define MAX_STRANDED 1000

/* No setting's name has this, and it sorts before all that they do have. */
#define MARK '\001'

typedef struct HiddenPlaceholder
{
	struct config_generic *variable;
	char *key;	/* the string that it had as its name */
	char *name; /* a copy, since we change that */
} HiddenPlaceholder;

static int stranded;

/*
 * In a sorted array, the longer name keeps its place.  A hash table's key is
 * the name's own string, so there the change is made in place.
 */
static void
hide(const HiddenPlaceholder *hidden)
{
	if (GUC_TABLE_IS_SORTED)
		hidden->variable->name =
			MemoryContextStrdup(TopMemoryContext,
								psprintf("%s%c", hidden->name, MARK));
	else
		hidden->key[0] = MARK;
}

static void
reveal(const HiddenPlaceholder *hidden)
{
	if (GetConfigOption(hidden->name, true, false) != NULL)
	{
		stranded++;
		return;
	}
	if (hidden->variable->name != hidden->key)
		pfree(unconstify(char *, hidden->variable->name));
	hidden->variable->name = hidden->key;
	hidden->key[0] = hidden->name[0];
}

static List *
unset_placeholders(void)
{
	int count;
	struct config_generic **variables = guc_variables(&count);
	List *found = NIL;

	for (int i = 0; i < count; i++)
	{
		struct config_generic *variable = variables[i];
		HiddenPlaceholder *hidden;

		if (!(variable->flags & GUC_CUSTOM_PLACEHOLDER) ||
			variable->source != PGC_S_DEFAULT ||
			strchr(variable->name, MARK) != NULL)
			continue;
		hidden = palloc(sizeof(HiddenPlaceholder));
		*hidden = (HiddenPlaceholder){variable,
									  unconstify(char *, variable->name),
									  pstrdup(variable->name)};
		found = lappend(found, hidden);
	}
	return found;
}

void
without_unset_placeholders(Callback work, void *context)
{
	List *const placeholders = stranded < MAX_STRANDED ? unset_placeholders() :
														 NIL;

	PG_TRY();
	{
		for (int i = 0; i < list_length(placeholders); i++)
			hide(list_nth(placeholders, i));
		work(context);
	}
	PG_FINALLY();
	{
		for (int i = 0; i < list_length(placeholders); i++)
			reveal(list_nth(placeholders, i));
	}
	PG_END_TRY();
}
