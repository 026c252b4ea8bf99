/*
 * Allocates the nodes of a large JSON tree side by side.
 *
 * palloc() doubles the size of a node, and a request can have millions.  The
 * arena's blocks belong to the memory context that is current.
 */
#ifndef DYNAMO_ITEM_JSON_ARENA_H
#define DYNAMO_ITEM_JSON_ARENA_H

#include "core/item/json.h"

#define JSON_ARENA_BLOCK_BYTES 1024

/* An arena starts as all zeros. */
typedef struct JsonArena
{
	char *next;
	Size left;
} JsonArena;

static inline void *
json_arena_allocate(JsonArena *arena, Size size)
{
	if (arena->left < size)
		*arena = (JsonArena){palloc(JSON_ARENA_BLOCK_BYTES),
							 JSON_ARENA_BLOCK_BYTES};
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

static inline Json *
json_arena_new(JsonArena *arena, JsonKind kind)
{
	Json *json = json_arena_allocate(arena, sizeof(Json));

	*json = (Json){.kind = kind, .text = {NULL, 0}};
	return json;
}

/* Like json_put_str().  Most objects are typed values, with one member. */
static inline void
json_arena_put(JsonArena *arena, Json *object, Str name, Json *value)
{
	if (object->count > 0)
	{
		json_put_str(object, name, value);
		return;
	}
	object->members = json_arena_allocate(arena, sizeof(JsonMember));
	object->members[object->count++] = (JsonMember){name, value};
}

#endif
