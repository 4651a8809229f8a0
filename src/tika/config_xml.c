#include "tika/config_xml.h"

#include <string.h>

#include "base/cleanup.h"
#include "tika/jvm_options.h"

static void blank_comments(char *text) {
    char *end = NULL;
    while ((text = strstr(text, "<!--")) && (end = strstr(text, "-->")))
        memset(text, ' ', (size_t)(end - text) + strlen("-->"));
}

/* Cuts out the content of the next element called `name`, and moves *cursor past it. NULL when there is none. */
static char *cut_element(char **cursor, const char *name) {
    AUTO_FREE char *opening = str_format("<%s", name);
    AUTO_FREE char *closing = str_format("</%s", name);
    char *start = strstr(*cursor, opening);
    while (start && !strchr(">" WHITESPACE, start[strlen(opening)]))
        start = strstr(start + 1, opening);
    char *content = start ? strchr(start, '>') : NULL;
    char *end = content ? strstr(content, closing) : NULL;
    if (!end)
        return NULL;
    *end = '\0';
    *cursor = end + 1;
    return content + 1;
}

int config_read_xml(char *text, const ProcessEnv *env, TikaConfig *config, Error *error) {
    if (!text[strspn(text, WHITESPACE)])
        return error_input(error, "it is empty");
    if (text[strcspn(text, "<{")] != '<')
        return error_input(error, "Tika 3 takes an XML config, and this is not one; for Tika 4, pass --tika-version 4");
    blank_comments(text);
    char *server = cut_element(&text, "server");
    char *list = server ? cut_element(&server, "forkedJvmArgs") : NULL;

    AUTO(jvm_options_free) JvmOptions options = {0};
    for (char *argument = NULL; list && (argument = cut_element(&list, "arg"));) {
        argument = str_trim(argument);
        strings_add(&config->resolved_jvm_args, "%s", argument);
        if (jvm_options_add(&options, env, argument) < 0)
            return error_input(error, "<arg> number %zu of <forkedJvmArgs>: java would refuse this value",
                               config->resolved_jvm_args.count);
    }
    config->workload.fork = options.sizes;
    return 0;
}
