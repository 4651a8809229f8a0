/* JSON as Tika reads it: with comments and a byte order mark, and without duplicate keys. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/text.h"

/* A value takes up to 160 bytes while the config is read, and an object or array 240 more. These limits keep that
 * within the 32 MiB of the sizer's own container. */
enum { MAX_CONFIG_DEPTH = 100, MAX_CONFIG_VALUES = 50000, MAX_CONFIG_CONTAINERS = 20000 };

/* Parses an object, blanking the text's comments on the way. An error gives the line, the column and the cause, and
 * never quotes the text, which may hold credentials. */
int json_text_parse(Text *text, json_t **document, Error *error);

/* Adds the document with a final newline, indented unless that would make it very large. */
void json_text_add(Text *text, json_t *document);
