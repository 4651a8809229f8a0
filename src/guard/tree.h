/* The one table of Tika's processes: the role of each, and what it holds. This needs /proc alone. */
#pragma once

#include <limits.h>

#include "tika/java.h"

typedef enum {
    ROLE_PARENT, /* Tika 4's server, or Tika 3's watchdog */
    ROLE_FORK,   /* a JVM that parses: a pipes worker, or Tika 3's server */
    ROLE_CHILD,  /* what a fork has started, such as tesseract */
    ROLE_ORPHAN, /* a child whose fork has gone, or a fork whose parent has */
    ROLE_HELPER, /* whatever else, such as a script around java */
    ROLE_COUNT,
} Role;

typedef struct {
    Process process;
    Role role;
    Program program;
    pid_t fork_pid;   /* a fork's own id, which its children carry too; 0 for the rest */
    pid_t parent_pid; /* the same for the parent, and all below it */
    Program parent_program;
    uint64_t bytes;      /* of anonymous memory */
    uint64_t changed_ms; /* when its size or its program last did */
    bool ended;          /* by the guard, with all that it starts from now on */
    bool untouchable;    /* the kernel has refused to signal it */
} Member;

/* Which processes are Tika's: `top`, those that carry the mark, and all that these start. */
typedef struct {
    Process top;         /* Tika's parent, or the command of exec; its pid is 0 while there is none */
    char mark[PATH_MAX]; /* the output directory under exec, and else "" */
} Scope;

typedef struct {
    Member *members; /* each after the one that started it */
    size_t count;
    int failure; /* of the last update's first read of a member that failed */
    bool unsure; /* a process that may be a member could not be read */
    Process top;
    /* What process_last_id() gave at the last update, and at the last two turns of the window. */
    uint64_t last_id, newer_id, older_id;
    uint64_t turned_ms;
    uint64_t swept_ms;         /* when every member was last read */
    uint64_t swept_rest_bytes; /* the machine's anonymous memory then, less that of the members which change */
} Tree;

/* A member stays one until it ends, whoever adopts it, and only so are orphans known. `thorough` tries again the
 * processes that have started lately. */
void tree_update(Tree *tree, const char *root, const Scope *scope, bool thorough);
void tree_free(Tree *tree);

/* The member with this id, or NULL. */
Member *tree_find(const Tree *tree, pid_t pid);

/* The stand-in for tesseract that has started this member, or one above it. NULL for any other, and for a stand-in. */
const Member *tree_stand_in_of(const Tree *tree, const Member *member);

/* What a fork holds with its children, or a parent with its helpers. */
uint64_t tree_jvm_bytes(const Tree *tree, const Member *jvm);

/* The first parent that runs a program of Tika's, or else the first of any, or NULL. */
const Member *tree_parent(const Tree *tree);

/* Whether a parent runs, or a program that may yet start one. */
bool tree_is_alive(const Tree *tree);
