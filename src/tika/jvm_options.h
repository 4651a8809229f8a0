/* JVM options: how the launcher divides them, and what they say of size. */
#pragma once

#include "plan/model.h"
#include "proc/environment.h"

#define VARIABLE_READ_LAST "_JAVA_OPTIONS"
#define CACHE_OPTION "-Dtika.pipes.cacheMemoryBudgetBytes="

/* Options taken in the JVM's order, in which a later one wins. */
typedef struct {
    JvmSizes sizes;
    char *heap_file;           /* the argfile that the winning -Xmx is in, as we reach it; NULL for a literal one */
    const char *heap_variable; /* the variable that it came through; NULL for the command line */
    char *parent_args;         /* the path of our parent.args, as the JVM names it, if that is among the options */
    char *temp_dir;            /* -Djava.io.tmpdir */
    const char *variable;      /* the one that is being taken */
} JvmOptions;

/* Takes one argument, which may name an argfile; one that cannot be read is passed over. Returns -EINVAL for a size
 * that the JVM would refuse. */
int jvm_options_add(JvmOptions *options, const ProcessEnv *env, const char *argument);

/* Takes what a JVM with this env gets: the variables that come first, `arguments`, and then _JAVA_OPTIONS. */
void jvm_options_launch(JvmOptions *options, const ProcessEnv *env, const Strings *arguments);

void jvm_options_free(JvmOptions *options);

/* Whether the argument itself sets the largest heap or the CPU count. */
bool jvm_argument_sets_size(const char *argument);

/* Whether an argument that starts this way could still turn out to bear on size. */
bool jvm_prefix_may_set_size(const char *prefix);

/* Whether no plan can be made without its value. A limit outside the heap can be left out. */
bool jvm_size_is_required(const char *prefix);

/* Where the user's options are taken from: the first variable, or `arguments`. _JAVA_OPTIONS always comes last. */
typedef enum { STRETCH_ALL, STRETCH_FROM_ARGUMENTS } Stretch;

/* What the user's own options say, without our parent.args. */
JvmSizes jvm_users_sizes(const ProcessEnv *env, const Strings *arguments, Stretch stretch);

/* The -Xmx that an earlier option must give for a JVM with these to start. */
uint64_t jvm_floor_bytes(const JvmSizes *sizes);

/* What these options let a JVM hold beyond its heap and its usual overhead. */
uint64_t jvm_off_heap_bytes(const JvmSizes *sizes);

/* The heap of a JVM with these options, its default included. */
uint64_t jvm_heap_bytes(const JvmSizes *sizes, uint64_t visible_bytes);

/* Whether this variable, such as JAVA_TOOL_OPTIONS, sets a heap or a CPU count of the user's. */
bool jvm_variable_sets_size(const ProcessEnv *env, const char *name);

typedef enum {
    SYNTAX_OF_VARIABLE, /* quotes of either kind */
    SYNTAX_OF_ARGFILE,  /* also # comments, and backslash escapes inside quotes */
} JvmSyntax;

void jvm_split_arguments(const char *string, JvmSyntax syntax, Strings *words);

/* Adds a word to a variable such as JDK_JAVA_OPTIONS, after a space and in quotes where it needs them. */
void jvm_append_argument(Text *variable, const char *word);
