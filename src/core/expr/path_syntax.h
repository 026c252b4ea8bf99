/*
 * Document paths as SQL functions take them: a.b[2], or "a.b"."say ""hi""".
 *
 * A path stands alone here, so it needs no placeholders: there are no reserved
 * words, and only a name with one of . [ ] " has to be quoted.
 */
#ifndef DYNAMO_EXPR_PATH_SYNTAX_H
#define DYNAMO_EXPR_PATH_SYNTAX_H

#include "lib/stringinfo.h"

#include "core/expr/path.h"

/* The path may point into the text. */
extern Path *path_parse(Str text);

extern void path_append_name(StringInfo text, Str name);

#endif
