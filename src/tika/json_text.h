/* JSON as Tika reads it: with comments and a byte order mark, and without duplicate keys. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/text.h"

enum { MAX_CONFIG_DEPTH = 100 };

/* Parses an object, blanking the text's comments on the way. An error gives the line, the column and the cause, and
 * never quotes the text, which may hold credentials. */
int json_text_parse(Text *text, json_t **document, Error *error);

/* Adds the document, indented, with a final newline. */
void json_text_add(Text *text, const json_t *document);
