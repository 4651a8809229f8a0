/* How the java launcher divides a variable or an argfile into arguments, and the way back. */
#pragma once

#include "base/text.h"

typedef enum {
    WORDS_OF_VARIABLE, /* quotes of either kind */
    WORDS_OF_ARGFILE,  /* also # comments, and backslash escapes inside quotes */
} WordSyntax;

void words_split(const char *string, WordSyntax syntax, Strings *words);

/* Adds a word to a variable such as JDK_JAVA_OPTIONS, after a space and in quotes where it needs them. */
void words_append(Text *variable, const char *word);
