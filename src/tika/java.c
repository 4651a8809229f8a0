#include "tika/java.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"

static bool takes_next_word(const char *option) {
    return str_lists("-cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules --add-opens "
                     "--add-exports --add-reads --patch-module --limit-modules --enable-native-access",
                     " ", option);
}

static Role role_of(const char *main) {
    if (str_ends_with(main, ".jar"))
        return str_after(path_name(main), "tika-") ? ROLE_TIKA : ROLE_OTHER;
    if (!str_after(main, "org.apache.tika."))
        return ROLE_OTHER;
    if (str_ends_with(main, ".PipesServer"))
        return ROLE_FORK;
    return str_ends_with(main, ".TikaServerProcess") ? ROLE_SERVER : ROLE_TIKA;
}

void java_parse(char *const *words, size_t count, Java *java) {
    size_t at = 0;
    for (; at < count && (words[at][0] == '-' || words[at][0] == '@'); at++) {
        if (str_lists("-cp -classpath --class-path", " ", words[at]) && at + 1 < count)
            str_assign(&java->class_path, words[at + 1]);
        if (takes_next_word(words[at]))
            at++;
        else if (!str_equal(words[at], "-jar"))
            strings_add(&java->jvm_args, "%s", words[at]);
    }
    if (at < count) {
        str_assign(&java->main, words[at++]);
        java->role = role_of(java->main);
    }
    for (; at < count; at++)
        strings_add(&java->program_args, "%s", words[at]);
}

int java_read(const char *root, const Process *process, Java *java) {
    AUTO(strings_free) Strings words = {0};
    int r = process_strings(root, process->pid, "cmdline", &words);
    if (r < 0)
        return r;
    if (words.count == 0 || !(str_equal(process->name, "java") || str_equal(path_name(words.items[0]), "java")))
        return -ENOEXEC;

    *java = (Java){.process = *process, .env.proc_dir = process_dir(root, process->pid)};
    java_parse(words.items + 1, words.count - 1, java);
    return 0;
}

int java_read_whole(const char *root, const Process *process, Java *java) {
    int r = java_read(root, process, java);
    if (r == 0)
        process_strings(root, process->pid, "environ", &java->env.variables);
    return r;
}

void java_free(Java *java) {
    process_env_free(&java->env);
    free(java->main);
    free(java->class_path);
    strings_free(&java->jvm_args);
    strings_free(&java->program_args);
    *java = (Java){0};
}

const char *java_option_at(char *const *words, size_t count, const char *short_name, const char *long_name) {
    const char *rest = str_after(words[0], long_name) ?: str_after(words[0], long_name + 1);
    if (rest && *rest && *rest != '=')
        return NULL;
    rest = rest ?: str_after(words[0], short_name);
    if (!rest || !*rest)
        return rest && count > 1 ? words[1] : NULL;
    return rest + (*rest == '=');
}

const char *java_option(const Java *java, const char *short_name, const char *long_name) {
    const Strings *words = &java->program_args;
    for (size_t i = 0; i < words->count; i++) {
        const char *value = java_option_at(words->items + i, words->count - i, short_name, long_name);
        /* To a program that embeds Tika, -count need not mean -c ount. */
        if (value && (java->role != ROLE_OTHER || value != str_after(words->items[i], short_name)))
            return value;
    }
    return NULL;
}

static bool is_tika(const char *root, const Process *process) {
    AUTO(java_free) Java java = {0};
    return java_read(root, process, &java) == 0 && (java.role == ROLE_TIKA || java.role == ROLE_SERVER);
}

/* Tika 3's child is not a second Tika, and nor is a fork in the instant before its exec. */
static bool started_by_tika(const char *root, const ProcessTable *table, const Process *process) {
    /* The table is not one instant's, so its chain of parents could be a ring. */
    for (size_t i = 0; i < table->count && (process = process_table_find(table, process->parent_pid)); i++)
        if (is_tika(root, process))
            return true;
    return false;
}

int java_find_tika(const char *root, const ProcessTable *table, Process *tika, Error *error) {
    const Process *found = NULL;
    for (size_t i = 0; i < table->count; i++) {
        const Process *process = &table->items[i];
        if (!is_tika(root, process) || started_by_tika(root, table, process))
            continue;
        if (found)
            return error_set(error, -EEXIST, "--pid auto: more than one Tika runs (pids %d and %d); name one",
                             found->pid, process->pid);
        found = process;
    }
    if (!found)
        return error_set(error, -ESRCH, "--pid auto: no Tika runs in this process namespace");
    *tika = *found;
    return 0;
}
