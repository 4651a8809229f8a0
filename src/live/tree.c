#include "live/tree.h"

#include "base/cleanup.h"

static void add(Tree *tree, Member member) {
    tree->members = array_grow(tree->members, tree->count, sizeof member);
    tree->members[tree->count++] = member;
}

static bool is_fork(const char *root, const Tree *tree, const Process *process) {
    AUTO(java_free) Java java = {0};
    return java_read(root, process, &java) == 0 &&
           (java.role == ROLE_FORK || (java.role == ROLE_SERVER && tree->parent_role != ROLE_SERVER));
}

static Member member_below(const char *root, const Tree *tree, const Member *starter, const Process *process) {
    if (starter->fork_pid)
        return (Member){.process = *process, .part = PART_CHILD, .fork_pid = starter->fork_pid};
    if (is_fork(root, tree, process))
        return (Member){.process = *process, .part = PART_FORK, .fork_pid = process->pid};
    return (Member){.process = *process, .part = PART_HELPER};
}

Tree tree_read(const char *root, const ProcessTable *table, const Process *tika) {
    AUTO(java_free) Java parent = {0};
    if (java_read(root, tika, &parent) < 0)
        return (Tree){0};
    Tree tree = {.parent_role = parent.role};
    add(&tree, (Member){.process = *tika, .part = PART_PARENT});
    for (size_t i = 0; i < tree.count; i++)
        for (const Process *process = table->items; process < table->items + table->count; process++)
            if (process->parent_pid == tree.members[i].process.pid && !tree_find(&tree, process->pid))
                add(&tree, member_below(root, &tree, &tree.members[i], process));
    return tree;
}

void tree_free(Tree *tree) {
    free(tree->members);
    *tree = (Tree){0};
}

const Member *tree_find(const Tree *tree, pid_t pid) {
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].process.pid == pid)
            return &tree->members[i];
    return NULL;
}
