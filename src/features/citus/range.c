/*
 * Reads a distributed table's items in key order.
 *
 * Citus fetches a whole result before it shows the first row, so a distributed
 * table is read in chunks.  Any shard could hold all of a Scan's next chunk,
 * so a Scan first fetches keys alone, to learn where the chunk ends.
 */
#include "postgres.h"

#include "features/citus/range.h"

#define FIRST_CHUNK_ROWS 64
#define CHUNK_MAX_ROWS 4096
#define CHUNK_BYTES (512 * 1024)

void
shards_read_range(Table *table, RowRange range, RangeChunk blank)
{
	blank.max_rows = FIRST_CHUNK_ROWS;
	do
	{
		RangeChunk chunk = blank;

		if (range.expected > 0)
			chunk.max_rows = Min(chunk.max_rows, range.expected);
		if (!range.keyed)
		{
			RangeChunk keys = {chunk.source, chunk.max_rows};

			storage_read_chunk(table, &range, &keys);
			chunk.until = keys.end;
		}
		storage_read_chunk(table, &range, &chunk);
		if (chunk.stopped)
			return;

		range.after = chunk.end ? chunk.end : chunk.until;
		range.expected -= chunk.rows;
		if (chunk.rows > 0)
			blank.max_rows = Min(CHUNK_BYTES * chunk.rows / chunk.bytes + 1,
								 CHUNK_MAX_ROWS);
	} while (range.after != NULL);
}
