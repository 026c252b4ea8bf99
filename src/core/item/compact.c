/* Items that a request holds while it works on others. */
#include "postgres.h"

#include "access/toast_compression.h"
#include "access/toast_internals.h"
#include "fmgr.h"

#include "core/item/compact.h"
#include "core/item/value.h"
#include "core/util/compat.h"

#ifdef USE_LZ4
#define COMPRESSION TOAST_LZ4_COMPRESSION
#else
#define COMPRESSION TOAST_PGLZ_COMPRESSION
#endif

const CompactItem *
item_compact(const Jsonb *item, MemoryContext memory)
{
	void *compressed = NULL;
	const void *source;
	void *copy;

	if (item == NULL)
		return NULL;
	if (VARSIZE(item) > ITEM_MAX_BYTES)
		compressed = DatumGetPointer(
			toast_compress_datum(PointerGetDatum(item), COMPRESSION));

	/* Compression allocates for the worst case, so its result is copied too.
	 */
	source = compressed ? compressed : item;
	copy = memcpy(MemoryContextAlloc(memory, VARSIZE(source)), source,
				  VARSIZE(source));
	if (compressed != NULL)
		pfree(compressed);
	return copy;
}

const Jsonb *
item_expand(const CompactItem *compact)
{
	return compact ? DatumGetJsonbP(PointerGetDatum(compact)) : NULL;
}

void
item_free_expanded(const Jsonb *item, const CompactItem *compact)
{
	if ((const void *) item != compact)
		pfree(unconstify(Jsonb *, item));
}
