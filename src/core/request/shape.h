/*
 * The shapes of requests, as data, and the one validator that checks them.
 *
 * A shape is an array of fields that ends with {0}.  After validation, an
 * operation may trust the kind and range of every member that it reads.
 */
#ifndef DYNAMO_REQUEST_SHAPE_H
#define DYNAMO_REQUEST_SHAPE_H

#include "core/item/json.h"
#include "core/request/validation.h"

typedef enum FieldType
{
	FIELD_END,
	FIELD_INCLUDE, /* stands for all of its members */
	FIELD_BOOL,
	FIELD_INTEGER,
	FIELD_TIME, /* a number of seconds since 1970 */
	FIELD_STRING,
	FIELD_ENUM,
	FIELD_NAME,	  /* of a table or an index */
	FIELD_TABLE,  /* a name or an ARN */
	FIELD_VALUE,  /* left to typed_parse_value() */
	FIELD_ITEM,	  /* an object, left to typed_parse_item() */
	FIELD_OBJECT, /* any object, left to the operation */
	FIELD_STRUCT,
	FIELD_LIST,
	FIELD_MAP,
	FIELD_TABLE_MAP /* whose keys are tables */
} FieldType;

typedef struct Field Field;

struct Field
{
	const char *name;
	FieldType type;
	bool required;

	/*
	 * These bound an integer's value, or else a length.  A max of 0 is none.
	 */
	int64 min;
	int64 max;

	const char *const *choices; /* ends with NULL, in the order of messages */
	const Field *members;		/* of a struct or an include */
	const Field *element;		/* of a list or a map */

	/* An integer that may come as a string, which validation replaces. */
	bool may_be_quoted;

	/* The newer validation layer names neither the member nor its value. */
	bool unnamed;

	/* The older layer's order of the choices, if that is another. */
	const char *const *older_choices;

	/* If set, messages show the struct as Java would: Name(member=value). */
	const char *java_class;
};

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define MEMBERS(...) ((const Field[]){__VA_ARGS__, {0}})
#define ELEMENT(...) (&(const Field){NULL, __VA_ARGS__})
#define INCLUDE(shape) \
	{ \
		NULL, FIELD_INCLUDE, .members = (shape) \
	}

/* Raises DynamoDB's error for an invalid object, or for an unknown member. */
extern void shape_validate(const Field *shape, const Json *object);

/*
 * Does the same for an operation's request.  Over HTTP, it removes the members
 * that DynamoDB would ignore, and does not refuse them.
 */
extern void shape_validate_for(const Field *shape, const Json *request,
							   const char *operation,
							   const Validation *validation);

/* Copies the shape's members to an object, removing those that from lacks. */
extern void shape_copy(const Field *shape, Json *to, const Json *from);

#endif
