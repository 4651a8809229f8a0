#include "live/tree.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/units.h"

static const Member NO_STARTER = {.part = PART_HELPER};

static Member member_below(const char *root, const Member *starter, const Process *process) {
    Member member = *starter;
    member.process = *process;
    member.untouchable = false;
    if (starter->part == PART_ORPHAN)
        return member;
    member.part = starter->fork_pid ? PART_CHILD : PART_HELPER;
    AUTO(java_free) Java java = {0};
    if (member.part == PART_CHILD || java_read(root, process, &java) < 0)
        return member;

    if (!starter->parent_pid) {
        member.part = PART_PARENT;
        member.parent_pid = process->pid;
        member.parent_role = java.role;
    } else if (java.role == ROLE_FORK || (java.role == ROLE_SERVER && starter->parent_role != ROLE_SERVER)) {
        member.part = PART_FORK;
        member.fork_pid = process->pid;
    }
    return member;
}

static void keep_the_living(Tree *tree, const char *root) {
    size_t kept = 0;
    for (size_t i = 0; i < tree->count; i++) {
        Member member = tree->members[i];
        int r = process_read(root, member.process.pid, &member.process);
        if (r != -ESRCH && process_same(&member.process, &tree->members[i].process))
            tree->members[kept++] = member;
    }
    tree->count = kept;
}

static void reconsider(Tree *tree, const char *root, Member *member) {
    const Member *fork = tree_find(tree, member->fork_pid);
    bool lost_fork = member->part == PART_CHILD && (!fork || fork->part != PART_FORK);
    bool lost_parent = member->part == PART_FORK && !tree_find(tree, member->parent_pid);
    const Member *starter = tree_find(tree, member->process.parent_pid);
    if (lost_fork || lost_parent) {
        member->part = PART_ORPHAN;
        member->fork_pid = 0;
    } else if (member->part == PART_HELPER && (starter || !member->parent_pid)) {
        /* Every JVM is some other program for its first instants. */
        *member = member_below(root, starter ?: &NO_STARTER, &member->process);
    }
}

/* The table may be old, so the process is read again. `starter` is a copy, as the members may move. */
static void adopt(Tree *tree, const char *root, Member starter, const Process *listed) {
    Process process = {0};
    if (tree_find(tree, listed->pid) || process_read(root, listed->pid, &process) < 0 ||
        !process_same(&process, listed) || (starter.process.pid && process.parent_pid != starter.process.pid))
        return;
    tree->members = array_grow(tree->members, tree->count, sizeof *tree->members);
    tree->members[tree->count++] = member_below(root, &starter, &process);
}

void tree_update(Tree *tree, const char *root, const ProcessTable *table, const Process *top) {
    keep_the_living(tree, root);
    for (size_t i = 0; i < tree->count; i++)
        reconsider(tree, root, &tree->members[i]);
    adopt(tree, root, NO_STARTER, top);
    for (size_t i = 0; i < tree->count; i++)
        for (size_t listed = 0; listed < table->count; listed++)
            if (table->items[listed].parent_pid == tree->members[i].process.pid)
                adopt(tree, root, tree->members[i], &table->items[listed]);
}

Tree tree_read(const char *root, const ProcessTable *table, const Process *top) {
    Tree tree = {0};
    tree_update(&tree, root, table, top);
    return tree;
}

/* Between vfork and exec, a child shows the memory of the process that started it as its own. */
static bool borrows_memory(const Tree *tree, const Process *process) {
    const Member *starter = process->before_exec ? tree_find(tree, process->parent_pid) : NULL;
    uint64_t theirs = starter ? starter->process.virtual_bytes : 0;
    return distance_u64(theirs, process->virtual_bytes) < theirs / 8;
}

int tree_weigh(Tree *tree, const char *root) {
    int failure = 0;
    for (size_t i = 0; i < tree->count; i++) {
        Member *member = &tree->members[i];
        member->bytes = 0;
        int r = borrows_memory(tree, &member->process)
                    ? 0
                    : process_anonymous_bytes(root, member->process.pid, &member->bytes);
        if (r != -ESRCH)
            failure = failure ?: r;
    }
    return failure;
}

void tree_free(Tree *tree) {
    free(tree->members);
    *tree = (Tree){0};
}

Member *tree_find(const Tree *tree, pid_t pid) {
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].process.pid == pid)
            return &tree->members[i];
    return NULL;
}

uint64_t tree_fork_bytes(const Tree *tree, const Member *fork) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].fork_pid == fork->process.pid)
            bytes += tree->members[i].bytes;
    return bytes;
}

uint64_t tree_helpers_bytes(const Tree *tree, const Member *parent) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].part == PART_HELPER && tree->members[i].parent_pid == parent->process.pid)
            bytes += tree->members[i].bytes;
    return bytes;
}

const Member *tree_parent(const Tree *tree) {
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].part == PART_PARENT)
            return &tree->members[i];
    return NULL;
}

bool tree_has_watchdog(const Tree *tree, const char *root) {
    for (size_t i = 0; i < tree->count; i++) {
        AUTO(java_free) Java fork = {0};
        if (tree->members[i].part == PART_FORK && java_read(root, &tree->members[i].process, &fork) == 0)
            return fork.role == ROLE_SERVER;
    }
    return false;
}
