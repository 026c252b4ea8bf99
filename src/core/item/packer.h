/* Writes jsonb's containers, in the layout that utils/jsonb.h describes. */
#ifndef DYNAMO_ITEM_PACKER_H
#define DYNAMO_ITEM_PACKER_H

#include "lib/stringinfo.h"
#include "utils/jsonb.h"

#include "core/util/compat.h"
#include "core/util/str.h"

/* A container whose entries are being filled in. */
typedef struct Packer
{
	StringInfo out;
	int entries; /* where they start in out */
	int data;
	int count; /* filled so far */
	int end;   /* of the last entry's data */
} Packer;

static inline void
jsonb_begin(StringInfo out)
{
	initStringInfo(out);
	out->len = VARHDRSZ;
}

static inline Jsonb *
jsonb_finish(StringInfo out)
{
	SET_VARSIZE(out->data, out->len);
	return (Jsonb *) out->data;
}

/* Returns where the caller must write so many bytes. */
static inline char *
pack_reserve(StringInfo out, int bytes)
{
	if (out->maxlen - out->len <= bytes)
		enlargeStringInfo(out, bytes);
	out->len += bytes;
	return out->data + out->len - bytes;
}

static inline void
pack_bytes(StringInfo out, Str bytes)
{
	memcpy(pack_reserve(out, bytes.len), bytes.data, bytes.len);
}

static inline void
pack_align(StringInfo out)
{
	while (out->len % ALIGNOF_INT != 0)
		*pack_reserve(out, 1) = '\0';
}

/* kind is JB_FARRAY or JB_FOBJECT.  An object's keys precede its values. */
static inline Packer
packer_begin(StringInfo out, uint32 kind, int count)
{
	int entry_bytes = (kind == JB_FOBJECT ? 2 : 1) * count *
					  (int) sizeof(JEntry);

	pack_align(out);
	*(uint32 *) pack_reserve(out, (int) sizeof(uint32) + entry_bytes) = kind |
																		count;
	return (Packer){out, out->len - entry_bytes, out->len, 0, out->len};
}

/* Makes an entry of what has been written since the last one. */
static inline void
packer_end_entry(Packer *packer, JEntry type)
{
	StringInfo out = packer->out;
	JEntry entry = type;

	if (out->len > JENTRY_OFFLENMASK)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("result exceeds jsonb's maximum of %d bytes",
					   JENTRY_OFFLENMASK));
	if (packer->count % JB_OFFSET_STRIDE == 0)
		entry |= JENTRY_HAS_OFF | (out->len - packer->data);
	else
		entry |= out->len - packer->end;
	((JEntry *) (out->data + packer->entries))[packer->count++] = entry;
	packer->end = out->len;
}

static inline void
packer_add_string(Packer *packer, Str text)
{
	pack_bytes(packer->out, text);
	packer_end_entry(packer, JENTRY_ISSTRING);
}

#endif
