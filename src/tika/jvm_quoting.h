/* How the java launcher divides a variable or an argfile into arguments, and the way back. */
#pragma once

#include "base/text.h"

typedef enum {
    SYNTAX_OF_VARIABLE, /* quotes of either kind */
    SYNTAX_OF_ARGFILE,  /* also # comments, and backslash escapes inside quotes */
} JvmSyntax;

void jvm_split_arguments(const char *string, JvmSyntax syntax, Strings *words);

/* Adds a word to a variable such as JDK_JAVA_OPTIONS, after a space and in quotes where it needs them. */
void jvm_append_argument(Text *variable, const char *word);
