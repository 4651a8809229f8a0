#include "guard/tree.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/loop.h"
#include "proc/usage.h"
#include "tika/find.h"
#include "tika/names.h"

enum {
    WINDOW_MS = 250,        /* a process has its id an instant before /proc shows it, and its variables later still */
    STEADY_AFTER_MS = 2000, /* without a change of size */
    FEW_STEADY = 32,        /* so many are cheap to read at each update */
    SWEEP_MS = 2500,        /* twice within the time after which the queue takes a tesseract for hung */
};

/* With more steady members than a few, a change of this much in the machine's memory has them all read. */
#define NOTABLE_BYTES (16 * MIB)

static const Member NO_STARTER = {.role = ROLE_HELPER};

/* A script may start a second Tika through an exec of its own. */
static bool has_other_mark(const Java *java, const char *mark) {
    const char *theirs = process_env_variable(&java->env, MARK_VARIABLE);
    return *mark && theirs && !tika_names_directory(&java->env, theirs, mark);
}

static Member member_below(const char *root, const char *mark, const Member *starter, const Process *process) {
    Member member = *starter;
    member.process = *process;
    member.program = PROGRAM_OTHER;
    member.bytes = 0;
    member.untouchable = false;
    member.role = starter->fork_pid ? ROLE_CHILD : starter->role == ROLE_ORPHAN ? ROLE_ORPHAN : ROLE_HELPER;
    AUTO(java_free) Java java = {0};
    if (member.role != ROLE_HELPER || java_read_whole(root, process, &java) < 0 || has_other_mark(&java, mark))
        return member;

    member.program = java.program;
    bool parses = java.program == PROGRAM_FORK ||
                  (java.program == PROGRAM_SERVER_PROCESS && starter->parent_program != PROGRAM_SERVER_PROCESS);
    if (starter->parent_pid && parses) {
        member.role = ROLE_FORK;
        member.fork_pid = process->pid;
    } else if (!starter->parent_pid || (starter->parent_program == PROGRAM_OTHER && java.program != PROGRAM_OTHER)) {
        member.role = ROLE_PARENT;
        member.parent_pid = process->pid;
        member.parent_program = java.program;
    }
    return member;
}

static bool is_steady(const Member *member, uint64_t now_ms) {
    return member->role != ROLE_PARENT && member->role != ROLE_FORK && now_ms - member->changed_ms > STEADY_AFTER_MS;
}

/* The machine's memory but for the members that are changing. They are weighed anew, or their own growth would count.
 */
static uint64_t rest_of_machine_bytes(const Tree *tree, const char *root, uint64_t now_ms) {
    uint64_t changing_bytes = 0;
    for (const Member *member = tree->members; member < tree->members + tree->count; member++) {
        uint64_t bytes = 0;
        if (member->bytes && !is_steady(member, now_ms))
            process_anonymous_bytes(root, member->process.pid, &bytes);
        changing_bytes += bytes;
    }
    return excess_u64(usage_of_machine_bytes(root, "AnonPages:", 0), changing_bytes);
}

/* Hundreds of sleeping children must not cost hundreds of reads at each update. */
static bool sweep_is_due(Tree *tree, const char *root, uint64_t now_ms) {
    size_t steady = 0;
    for (const Member *member = tree->members; member < tree->members + tree->count; member++)
        steady += is_steady(member, now_ms);
    if (steady <= FEW_STEADY)
        return true;
    uint64_t rest_bytes = rest_of_machine_bytes(tree, root, now_ms);
    if (now_ms - tree->swept_ms < SWEEP_MS && distance_u64(rest_bytes, tree->swept_rest_bytes) < NOTABLE_BYTES)
        return false;
    tree->swept_ms = now_ms;
    tree->swept_rest_bytes = rest_bytes;
    return true;
}

/* Returns whether it may still run. One that cannot be read stays as it was. */
static bool read_again(Tree *tree, const char *root, Member *member, uint64_t now_ms) {
    Process now = member->process;
    int r = process_read(root, now.pid, &now);
    if (r == -ESRCH || !process_same(&now, &member->process))
        return false;
    if (now.resident_bytes != member->process.resident_bytes || now.virtual_bytes != member->process.virtual_bytes)
        member->changed_ms = now_ms;
    member->process = now;
    tree->failure = tree->failure ?: r;
    return true;
}

static void keep_the_living(Tree *tree, const char *root, uint64_t now_ms) {
    bool sweep = sweep_is_due(tree, root, now_ms);
    size_t kept = 0;
    for (Member *member = tree->members; member < tree->members + tree->count; member++)
        if ((!sweep && is_steady(member, now_ms)) || read_again(tree, root, member, now_ms))
            tree->members[kept++] = *member;
    tree->count = kept;
}

static void reconsider(Tree *tree, const char *root, const char *mark, Member *member, uint64_t now_ms) {
    bool lost_parent = member->parent_pid && !tree_find(tree, member->parent_pid);
    if (member->role == ROLE_CHILD && !tree_find(tree, member->fork_pid)) {
        member->role = ROLE_ORPHAN;
        member->fork_pid = 0;
    } else if (member->role == ROLE_HELPER && lost_parent && member->parent_program == PROGRAM_OTHER) {
        member->parent_pid = 0; /* an application has left it behind, and it may be Tika's start script */
    } else if ((member->role == ROLE_FORK || member->role == ROLE_HELPER) && lost_parent) {
        member->role = ROLE_ORPHAN;
    } else if (member->role == ROLE_HELPER && !is_steady(member, now_ms)) {
        /* Every JVM is some other program for its first instants. */
        Member before = *member;
        *member = member_below(root, mark, &before, &before.process);
        member->bytes = before.bytes;
    }
}

/* `starter` is a copy, as the members may move. */
static void adopt(Tree *tree, const char *root, const char *mark, Member starter, const Process *process) {
    Member member = member_below(root, mark, &starter, process);
    member.changed_ms = clock_now_ms();
    tree->members = array_grow(tree->members, tree->count, sizeof member);
    tree->members[tree->count++] = member;
}

/* The daemon and its guard are the command's descendants for an instant, and may have inherited a mark. They have a
 * session to themselves. */
static bool is_the_sizer(const char *mark, const Process *process) {
    return *mark && str_after(process->name, "tika-") && getsid(process->pid) == getsid(0);
}

static void adopt_descendants(Tree *tree, const char *root, const char *mark, const ProcessList *started) {
    for (size_t before = 0; before < tree->count;) {
        before = tree->count;
        for (const Process *process = started->items; process < started->items + started->count; process++) {
            Member *starter = tree_find(tree, process->parent_pid);
            /* A steady member may have ended unnoticed, and a stand-in takes a new name before its last run. */
            if (starter && !is_the_sizer(mark, process) && !tree_find(tree, process->pid) &&
                read_again(tree, root, starter, clock_now_ms()))
                adopt(tree, root, mark, *starter, process);
        }
    }
}

/* Anyone can set a variable, and root can read anyone's. */
static bool is_our_users_or_cgroups(const char *proc_dir) {
    AUTO(text_free) Text theirs = {0};
    AUTO(text_free) Text ours = {0};
    struct stat status;
    if (stat(proc_dir, &status) == 0 && status.st_uid == geteuid())
        return true;
    return file_read_small(proc_dir, "cgroup", &theirs) == 0 && file_read_small("/proc/self", "cgroup", &ours) == 0 &&
           str_equal(theirs.data, ours.data);
}

static bool carries_mark(Tree *tree, const char *root, const char *mark, const Process *process) {
    AUTO(process_env_free) ProcessEnv env = {0};
    int r = process_env_read(root, process->pid, &env);
    const char *theirs = process_env_variable(&env, MARK_VARIABLE);
    /* An old process that shows no variables has none. */
    bool is_old = clock_now_ms() > process_start_ms(process) + 2 * (uint64_t)WINDOW_MS;
    tree->unsure |= process_read_may_pass(r) && !(r == -EAGAIN && (is_old || !process->virtual_bytes));
    return theirs && tika_names_directory(&env, theirs, mark) && is_our_users_or_cgroups(env.proc_dir);
}

/* From the top down, so that each gets its role by the one that started it. */
static void adopt_marked(Tree *tree, const char *root, const char *mark, const ProcessList *started) {
    for (const Process *process = started->items; process < started->items + started->count; process++) {
        if (tree_find(tree, process->pid) || is_the_sizer(mark, process) || !carries_mark(tree, root, mark, process))
            continue;
        const Process *above = process_list_find(started, process->parent_pid);
        if (above && carries_mark(tree, root, mark, above))
            continue;
        adopt(tree, root, mark, NO_STARTER, process);
        adopt_descendants(tree, root, mark, started);
    }
}

static void follow_top(Tree *tree, const char *root, const Scope *scope) {
    Process top = {0};
    int r = process_same(&tree->top, &scope->top) ? -EEXIST : process_read(root, scope->top.pid, &top);
    if (r < 0 && r != -ESRCH)
        return;
    /* Another top is another Tika. */
    if (r == 0 && process_same(&top, &scope->top) && !tree_find(tree, top.pid)) {
        for (size_t i = 0; i < tree->count; i++)
            if (tree->members[i].role == ROLE_PARENT)
                tree_free(tree);
        adopt(tree, root, scope->mark, NO_STARTER, &top);
    }
    tree->top = scope->top;
    tree->last_id = tree->newer_id = tree->older_id = 0;
}

static void find_new_members(Tree *tree, const char *root, const Scope *scope, bool thorough, uint64_t now_ms) {
    uint64_t last_id = process_last_id(root);
    if ((!tree->count && !*scope->mark) || (!thorough && last_id == tree->last_id))
        return;
    AUTO(process_list_free)
    ProcessList started = process_list_between(root, thorough ? tree->older_id : tree->last_id, last_id);
    tree->unsure = started.partial || (tree->unsure && !thorough);
    adopt_descendants(tree, root, scope->mark, &started);
    if (*scope->mark)
        adopt_marked(tree, root, scope->mark, &started);
    tree->last_id = last_id;
    if (thorough && !tree->unsure && now_ms - tree->turned_ms >= WINDOW_MS) {
        tree->older_id = tree->newer_id ?: last_id;
        tree->newer_id = last_id;
        tree->turned_ms = now_ms;
    }
}

/* Between vfork and exec, a child shows the memory of the process that started it as its own. */
static bool borrows_memory(const Tree *tree, const Process *process) {
    const Member *starter = process->before_exec ? tree_find(tree, process->parent_pid) : NULL;
    uint64_t theirs = starter ? starter->process.virtual_bytes : 0;
    return distance_u64(theirs, process->virtual_bytes) < theirs / 8;
}

static void weigh(Tree *tree, const char *root, Member *member) {
    uint64_t bytes = 0;
    int r = borrows_memory(tree, &member->process) ? 0 : process_anonymous_bytes(root, member->process.pid, &bytes);
    if (r == 0 || r == -ESRCH)
        member->bytes = bytes;
    else
        tree->failure = tree->failure ?: r;
}

void tree_update(Tree *tree, const char *root, const Scope *scope, bool thorough) {
    tree->failure = 0;
    uint64_t now_ms = clock_now_ms();
    keep_the_living(tree, root, now_ms);
    for (size_t i = 0; i < tree->count; i++)
        reconsider(tree, root, scope->mark, &tree->members[i], now_ms);
    follow_top(tree, root, scope);
    find_new_members(tree, root, scope, thorough, now_ms);
    now_ms = clock_now_ms();
    for (Member *member = tree->members; member < tree->members + tree->count; member++)
        if (!is_steady(member, now_ms))
            weigh(tree, root, member);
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

const Member *tree_stand_in_of(const Tree *tree, const Member *member) {
    if (str_after(member->process.name, RERUNNING_NAME))
        return NULL;
    for (const Member *above = NULL; (above = tree_find(tree, member->process.parent_pid)) && above < member;
         member = above)
        if (str_after(above->process.name, RERUNNING_NAME))
            return above;
    return NULL;
}

uint64_t tree_jvm_bytes(const Tree *tree, const Member *jvm) {
    uint64_t bytes = jvm->bytes;
    for (const Member *other = tree->members; other < tree->members + tree->count; other++)
        if (!other->ended && ((other->role == ROLE_CHILD && other->fork_pid == jvm->process.pid) ||
                              (other->role == ROLE_HELPER && other->parent_pid == jvm->process.pid)))
            bytes += other->bytes;
    return bytes;
}

const Member *tree_parent(const Tree *tree) {
    const Member *found = NULL;
    for (const Member *member = tree->members; member < tree->members + tree->count; member++)
        if (member->role == ROLE_PARENT &&
            (!found || (found->program == PROGRAM_OTHER && member->program != PROGRAM_OTHER)))
            found = member;
    return found;
}

bool tree_is_alive(const Tree *tree) {
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].role == ROLE_PARENT || tree->members[i].role == ROLE_HELPER)
            return true;
    return tree->unsure;
}
