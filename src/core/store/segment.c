/*
 * Which segment of a parallel Scan a partition key belongs to.
 *
 * A partition holds the keys whose hashes end in certain bits.  With the bits
 * reversed, each partition is one interval of the numbers, and a split cuts
 * that interval in two.  The segments are equal intervals of the same numbers.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "utils/builtins.h"

#include "core/store/segment.h"
#include "core/util/compat.h"

/*
 * Given a short header, hash_numeric_extended() would allocate a copy with a
 * full one, and never free it.  So the copy is made here, on the stack.
 */
static uint64
hash_number(struct varlena *number)
{
	int32 copy[(VARHDRSZ + VARATT_SHORT_MAX) / sizeof(int32) + 1];

	if (VARATT_IS_SHORT(number))
	{
		Size length = VARSIZE_SHORT(number) - VARHDRSZ_SHORT;

		SET_VARSIZE(copy, VARHDRSZ + length);
		memcpy(VARDATA(copy), VARDATA_SHORT(number), length);
		number = (struct varlena *) copy;
	}
	return DatumGetUInt64(
		DirectFunctionCall2(hash_numeric_extended, PointerGetDatum(number),
							UInt64GetDatum(HASH_PARTITION_SEED)));
}

uint32
segment_hash(Oid column_type, Datum pk)
{
	struct varlena *stored = (struct varlena *) DatumGetPointer(pk);
	struct varlena *key = VARATT_IS_COMPRESSED(stored) ||
								  VARATT_IS_EXTERNAL(stored) ?
							  pg_detoast_datum(stored) :
							  stored;
	uint64 hash;

	/* Text in the collation "C" hashes as its bytes. */
	if (column_type == NUMERICOID)
		hash = hash_number(key);
	else
		hash = hash_bytes_extended((const unsigned char *) VARDATA_ANY(key),
								   VARSIZE_ANY_EXHDR(key),
								   HASH_PARTITION_SEED);
	if (key != stored)
		pfree(key);
	return (uint32) hash_combine64(0, hash);
}

bool
segment_overlaps(int segment, int total, int modulus, int remainder)
{
	/* The remainder fixes as many low bits as the modulus has factors of 2. */
	uint32 fixed = (uint32) (modulus & -modulus) - 1;

	return segment >= segment_of_hash(remainder & fixed, total) &&
		   segment <= segment_of_hash(remainder | ~fixed, total);
}
