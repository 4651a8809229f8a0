#include "tika/jvm_quoting.h"

#include <string.h>

/* Reads what follows a backslash. Returns where the text goes on. */
static const char *read_escape(const char *at, Text *word) {
    static const char LETTERS[] = "nrtf";
    static const char MEANINGS[] = "\n\r\t\f";
    if (*at == '\n' || *at == '\r' || !*at)
        return at + strspn(at, WHITESPACE);
    const char *letter = strchr(LETTERS, *at);
    text_append(word, letter ? &MEANINGS[letter - LETTERS] : at, 1);
    return at + 1;
}

/* Reads from an opening quote. Returns where the text goes on. */
static const char *read_quoted(const char *at, JvmSyntax syntax, Text *word) {
    char quote = *at++;
    while (*at && *at != quote) {
        if (syntax == SYNTAX_OF_ARGFILE && (*at == '\n' || *at == '\r'))
            return at; /* the launcher closes a quote at the end of its line */
        if (syntax == SYNTAX_OF_ARGFILE && *at == '\\')
            at = read_escape(at + 1, word);
        else
            text_append(word, at++, 1);
    }
    return at + (*at != '\0');
}

void jvm_split_arguments(const char *string, JvmSyntax syntax, Strings *words) {
    for (const char *at = string + strspn(string, WHITESPACE); *at; at += strspn(at, WHITESPACE)) {
        Text word = {0};
        while (*at && !strchr(WHITESPACE, *at)) {
            if (*at == '"' || *at == '\'') {
                at = read_quoted(at, syntax, &word);
            } else if (*at == '#' && syntax == SYNTAX_OF_ARGFILE) {
                at += strcspn(at, "\r\n");
                text_free(&word); /* the launcher drops a word that a comment touches */
            } else {
                text_append(&word, at++, 1);
            }
        }
        if (word.length)
            strings_add(words, "%s", word.data);
        text_free(&word);
    }
}

void jvm_append_argument(Text *variable, const char *word) {
    const char *quote = strpbrk(word, WHITESPACE "\"'") || !*word ? "\"" : "";
    text_add(variable, "%s%s", variable->length ? " " : "", quote);
    for (const char *at = word; *at; at++) {
        if (*at == '"')
            text_add(variable, "\"'\"'\""); /* there are no escapes, but quoted parts join */
        else
            text_append(variable, at, 1);
    }
    text_add(variable, "%s", quote);
}
