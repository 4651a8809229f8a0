/* Tika's JVMs among the running processes. */
#pragma once

#include "proc/process.h"

typedef enum {
    ROLE_OTHER,  /* a JVM that may embed Tika, but cannot be told to */
    ROLE_TIKA,   /* one of Tika's own programs: the server, gRPC or the batch CLI */
    ROLE_SERVER, /* Tika's server proper, which in Tika 3 is the watchdog's child */
    ROLE_FORK,   /* a pipes worker */
} Role;

typedef struct {
    Process process;
    Role role;
    ProcessEnv env;
    Strings jvm_args;     /* before the main class or jar */
    char *main;           /* the main class or jar, or NULL */
    char *class_path;     /* NULL unless an option gives it */
    Strings program_args; /* after it */
} Java;

/* Takes the words that follow "java" into *java. */
void java_parse(char *const *words, size_t count, Java *java);

/* Fills *java, which must be empty, or leaves it so. -ENOEXEC for a process that is no JVM. */
int java_read(const char *root, const Process *process, Java *java);

/* The same, with its variables. */
int java_read_whole(const char *root, const Process *process, Java *java);

void java_free(Java *java);

/* The value of the option that starts at `words`, in any form that Tika takes: `-c FILE`, `-cFILE`, `-config FILE` or
 * `--config=FILE`. It points into one of the words, and is NULL for another option. */
const char *java_option_at(char *const *words, size_t count, const char *short_name, const char *long_name);

/* The value of the first such program option, which is the one that Tika takes, or NULL. */
const char *java_option(const Java *java, const char *short_name, const char *long_name);

/* Finds the one Tika that runs. -ESRCH when there is none. */
int java_find_tika(const char *root, const ProcessTable *table, Process *tika, Error *error);
