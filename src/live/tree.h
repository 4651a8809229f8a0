/* Tika's processes, and the part that each plays. This needs /proc alone. */
#pragma once

#include "tika/java.h"

typedef enum {
    PART_PARENT, /* Tika 4's server, or Tika 3's watchdog */
    PART_FORK,   /* a JVM that parses: a pipes worker, or Tika 3's server */
    PART_CHILD,  /* what a fork has started, such as tesseract */
    PART_ORPHAN, /* a child whose fork has gone, or a fork whose parent has */
    PART_HELPER, /* whatever else, such as a script around java */
} Part;

typedef struct {
    Process process;
    Part part;
    pid_t fork_pid;   /* a fork's own id, which its children carry too; 0 for the rest */
    pid_t parent_pid; /* the same for the parent, and all below it */
    Role parent_role;
    uint64_t bytes;   /* of anonymous memory; set by tree_weigh() */
    bool ended;       /* by the guard, with all that it starts from now on */
    bool untouchable; /* the kernel has refused to signal it */
} Member;

typedef struct {
    Member *members; /* each after the one that started it */
    size_t count;
} Tree;

/* The tree from `top` down, which is Tika's parent or a script that starts it. */
Tree tree_read(const char *root, const ProcessTable *table, const Process *top);

/* Brings a tree up to date. A member stays one until it ends, whoever adopts it, and only so are orphans known. */
void tree_update(Tree *tree, const char *root, const ProcessTable *table, const Process *top);

/* Sets each member's bytes. Returns the first failure, other than that a process has just ended. */
int tree_weigh(Tree *tree, const char *root);

void tree_free(Tree *tree);

/* The member with this id, or NULL. */
Member *tree_find(const Tree *tree, pid_t pid);

/* What a fork holds with its children, in a tree that has been weighed. */
uint64_t tree_fork_bytes(const Tree *tree, const Member *fork);

/* What the helpers below a parent hold. */
uint64_t tree_helpers_bytes(const Tree *tree, const Member *parent);

/* The first parent, or NULL. */
const Member *tree_parent(const Tree *tree);

/* Whether it is Tika 3's, whose fork is the server. */
bool tree_has_watchdog(const Tree *tree, const char *root);
