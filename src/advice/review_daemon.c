/* The findings about the sizer's own work: its sources, its files and its guard. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "advice/review.h"
#include "base/cleanup.h"

#define FIX_FOR_BLINDNESS                                                                                              \
    "run the sizer with Tika's user id and in its process namespace, under no AppArmor, SELinux or hidepid rule that " \
    "parts them; or start Tika through exec"

static const char *fix_for_unreadable(int cause) {
    if (cause == -EEXIST)
        return "pass the process id of the Tika to size as --pid N";
    if (cause == -ESRCH)
        return "start the sizer again with Tika's new process id, or with --pid auto beside a second source";
    if (cause == -EACCES || cause == -EPERM)
        return "run the sizer with Tika's user id, and let that user read the source";
    return "check that the source still exists, and that it holds a limit";
}

void review_api(const ApiReport *api, Findings *findings) {
    if (!*api->error.text)
        return;
    findings_raise(
        findings, FINDING_API_UNAVAILABLE, str_format("the Kubernetes API: %s", api->error.text),
        str_format("let the pod's service account get pods and create events, and let the pod reach the API server"));
    findings_set_topic(findings, FINDING_API_UNAVAILABLE, "");
}

void review_sources(const Gathered *gathered, const ApiReport *api, Findings *findings) {
    review_api(api, findings);
    if (!gathered->failure)
        return;
    findings_raise(findings, FINDING_LIMIT_UNREADABLE,
                   str_format("%s; the last known limits stand", gathered->error.text),
                   str_format("%s", fix_for_unreadable(gathered->failure)));
    findings_set_topic(findings, FINDING_LIMIT_UNREADABLE, "");
}

void review_failed_write(const Error *error, Findings *findings) {
    findings_raise(
        findings, FINDING_WRITE_FAILED,
        str_format("%s; the files that are there stay, and the write is tried again at each poll", error->text),
        str_format("give the output directory free space and write permission"));
    findings_set_topic(findings, FINDING_WRITE_FAILED, "");
}

void review_failed_reload(const Error *error, Findings *findings) {
    findings_raise(findings, FINDING_RELOAD_FAILED, str_format("%s; the config read before stays in use", error->text),
                   str_format("mend the file and send SIGHUP again"));
}

void review_inotify(int failure, Findings *findings) {
    if (failure)
        findings_raise(findings, FINDING_POLLING_ONLY,
                       str_format("inotify is not available (%s), so a change may be seen only at the next poll",
                                  failure == -ENOSPC ? "no watches are left" : strerror(-failure)),
                       str_format("raise fs.inotify.max_user_instances and fs.inotify.max_user_watches on the node"));
}

/* `failure` is a negative errno that follows the cause, or 0. */
static void raise_blind(Findings *findings, const char *cause, int failure, const char *fix) {
    AUTO_FREE char *detail = failure ? str_format(" (%s)", strerror(-failure)) : NULL;
    findings_raise(
        findings, FINDING_GUARD_BLIND,
        str_format("the guard cannot do its work: %s%s; the next forks get fixed heaps", cause, detail ?: ""),
        str_format("%s", fix));
    findings_set_topic(findings, FINDING_GUARD_BLIND, "");
}

void review_hidden_tika(const char *root, const Gathered *gathered, Findings *findings) {
    Hiding hiding = gathered_hiding(root, gathered);
    if (hiding == HIDING_UNREADABLE)
        raise_blind(findings, gathered->tika_error.text, 0, FIX_FOR_BLINDNESS);
    else if (hiding == HIDING_OWN_NAMESPACE)
        raise_blind(findings, "the sizer has a process namespace of its own", 0,
                    "set shareProcessNamespace: true on the pod, or start Tika through exec");
    else if (hiding == HIDING_HIDEPID)
        raise_blind(findings, "the cgroup is in use, and /proc hides other users' processes", 0, FIX_FOR_BLINDNESS);
}

void review_absent_guard(int start_failure, Findings *findings) {
    raise_blind(findings, start_failure ? "its process cannot start" : "its process keeps ending", start_failure,
                "mount /proc, and allow the sizer two more processes, a thread and some open files");
}

void review_absent_socket(int failure, Findings *findings) {
    raise_blind(findings, "nobody can ask whether it runs, as its socket cannot be made", failure,
                "put the output directory on a tmpfs or a local disk that has room");
}

typedef struct {
    const char *name;
    uint64_t bytes;
    const char *fix;
} Blame;

/* The forks are to blame only where nothing else holds more than the budget sets aside for it. */
static Blame blame(const Use *use, uint64_t margin_bytes) {
    const uint64_t *held = use->role_bytes;
    const Blame others[] = {
        {"other programs of Tika's", held[ROLE_HELPER],
         "leave them their memory with --reserve, or raise the memory limit"},
        {"other processes in the cgroup", use->rest.anonymous_bytes,
         "leave them their memory with --reserve, give Tika a cgroup of its own, or raise the memory limit"},
        {"a tmpfs or shared memory", use->rest.shared_bytes,
         "put Tika's temp directory and other volumes on a disk, or limit their size"},
        {"the kernel", use->rest.kernel_bytes, "raise the memory limit, or allow fewer connections"},
    };
    Blame chief = others[0];
    for (size_t i = 1; i < COUNT_OF(others); i++)
        chief = others[i].bytes > chief.bytes ? others[i] : chief;
    if (chief.bytes > margin_bytes && chief.bytes * 2 > held[ROLE_PARENT])
        return chief;
    uint64_t forks_bytes = held[ROLE_FORK] + held[ROLE_CHILD] + held[ROLE_ORPHAN];
    if (held[ROLE_PARENT] * 2 > forks_bytes)
        return (Blame){"the parent", held[ROLE_PARENT], "raise the memory limit; after a shrink, restart Tika"};
    return (Blame){"forks within their share", forks_bytes, "raise the memory limit"};
}

void review_guard(const GuardCondition *condition, const GuardConfig *config, Findings *findings) {
    static const char *const CAUSES[] = {
        [BLIND_TO_PROCESSES] = "it cannot read the memory of Tika's processes",
        [BLIND_TO_CGROUP] = "it cannot read the memory.stat of Tika's cgroup",
        [BLIND_NO_SIGNALS] = "it cannot signal Tika's processes",
    };
    if (condition->blindness != BLIND_NOT)
        raise_blind(findings, CAUSES[condition->blindness], condition->cause, FIX_FOR_BLINDNESS);
    if (!condition->no_victim)
        return;
    Use use = condition->use;
    if (use.spare_bytes != UNLIMITED) { /* the machine is then Tika's cgroup */
        use.rest.anonymous_bytes = excess_u64(config->limit_bytes, use.spare_bytes + use.used_bytes);
        use.used_bytes += use.rest.anonymous_bytes;
    }
    Blame chief = blame(&use, config->limit_bytes - config->trip_bytes);
    findings_raise(findings, FINDING_GUARD_CANNOT_HELP,
                   str_format("%s of %s were in use, with no fork above its share: %s held %s",
                              label_mib(use.used_bytes).text, label_mib(config->limit_bytes).text, chief.name,
                              label_mib(chief.bytes).text),
                   str_format("%s", chief.fix));
    findings_set_topic(findings, FINDING_GUARD_CANNOT_HELP, chief.name);
}
