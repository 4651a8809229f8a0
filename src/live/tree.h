/* Tika's processes, and the part that each plays. This needs /proc alone. */
#pragma once

#include "tika/java.h"

typedef enum {
    PART_PARENT, /* Tika 4's server, or Tika 3's watchdog */
    PART_FORK,   /* a JVM that parses: a pipes worker, or Tika 3's server */
    PART_CHILD,  /* what a fork has started, such as tesseract */
    PART_HELPER, /* what else the parent has started, such as a script around java */
} Part;

typedef struct {
    Process process;
    Part part;
    pid_t fork_pid; /* a fork's own id, which its children carry too; 0 for the rest */
} Member;

typedef struct {
    Member *members; /* the parent, and then each after the one that started it; none while Tika does not run */
    size_t count;
    Role parent_role;
} Tree;

/* The tree below `tika`, which is empty if that is no JVM. */
Tree tree_read(const char *root, const ProcessTable *table, const Process *tika);
void tree_free(Tree *tree);

/* The member with this id, or NULL. */
const Member *tree_find(const Tree *tree, pid_t pid);
