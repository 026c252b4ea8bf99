/* Reads the XML replies of S3 and STS. */
#ifndef DYNAMO_REMOTE_XML_H
#define DYNAMO_REMOTE_XML_H

#include "core/util/str.h"

/*
 * Returns the text of the next element of that name, and moves *xml past it.
 * The result's data is NULL if there is no such element.
 */
extern Str xml_next_element(Str *xml, const char *name);

static inline Str
xml_element(Str xml, const char *name)
{
	return xml_next_element(&xml, name);
}

#endif
