#include "plan/findings.h"

#include <stdlib.h>

#include "base/cleanup.h"
#include "base/text.h"

typedef struct {
    const char *name;
    Level level;
    const char *message;
    const char *fix;
    const char *topic; /* the part of the message whose change is news, if not all of it */
} Wording;

/* clang-format off */
static const Wording WORDINGS[FINDING_COUNT] = {
    [FINDING_LIKELY_SLIP] = {"likely-slip", LEVEL_NOTICE,
        .message = "{0}",
        .fix = "{1}"},
    [FINDING_NO_CPU_LIMIT] = {"no-cpu-limit", LEVEL_WARNING,
        .message = "no limits.cpu is set, so Java sees all {0} CPUs of the node; sized for {1}",
        .fix = "{2}; or pass --cpus {1}"},
    [FINDING_NO_MEMORY_LIMIT] = {"no-memory-limit", LEVEL_WARNING,
        .message = "no limits.memory is set, so Java sees all {0} of the node; sized for {1}",
        .fix = "{2}; or pass --memory {3}"},
    [FINDING_LIMIT_UNCONFIRMED] = {"limit-unconfirmed", LEVEL_WARNING,
        .message = "the downward API reports {0}, about the node's size, as it does for a limit that is not set; "
                   "treated as no limit",
        .fix = "set resources.limits on the Tika container and pass --declared-limits {1}, or add --pid auto"},
    [FINDING_LIMIT_UNREADABLE] = {"limit-unreadable", LEVEL_WARNING,
        .message = "{0}; the last known limits stand",
        .fix = "{1}",
        .topic = ""},
    [FINDING_SHARED_LIMIT] = {"shared-limit", LEVEL_WARNING,
        .message = "the limit of {0} is the whole pod's, so the other containers draw on it too",
        .fix = "set resources.limits on the Tika container itself"},
    [FINDING_OWN_CONTAINER] = {"own-container", LEVEL_WARNING,
        .message = "sizing from the sizer's own container, whose limits are not Tika's",
        .fix = "pass --downward-dir or --kube-container; if Tika does share this container, pass --pid self"},
    [FINDING_API_UNAVAILABLE] = {"api-unavailable", LEVEL_WARNING,
        .message = "the Kubernetes API: {0}",
        .fix = "let the pod's service account get pods and create events, and let the pod reach the API server",
        .topic = ""},
    [FINDING_RESIZE_PENDING] = {"resize-pending", LEVEL_NOTICE,
        .message = "a growth to {0} is announced but not known to be enforced; the plan stays at the smaller limit",
        .fix = "if this lasts, see the pod's PodResizePending condition; "
               "a sizer with --downward-dir alone never grows"},

    [FINDING_DOES_NOT_FIT] = {"does-not-fit", LEVEL_ERROR,
        .message = "{3} Tika needs {0}, and has {1}; {4}",
        .fix = "{2}"},
    [FINDING_HEAP_OVERCOMMIT] = {"heap-overcommit", LEVEL_WARNING,
        .message = "the heaps alone add up to {0}, which is {1}% of {2}; Tika advises at most 75%; {4}",
        .fix = "{3}"},
    [FINDING_TOO_FEW_CORES] = {"too-few-cores", LEVEL_WARNING,
        .message = "with {0}, parsing, garbage collection and the heartbeat share one core",
        .fix = "{1}"},
    [FINDING_OVER_PROVISIONED] = {"over-provisioned", LEVEL_WARNING,
        .message = "{0} clients and the parent need {1} cores, and have {2}",
        .fix = "{3}"},
    [FINDING_SMALL_HEAP] = {"small-heap", LEVEL_WARNING,
        .message = "each client has {0} of heap; under {1}, {2} documents fail",
        .fix = "{3}"},
    [FINDING_SMALL_PARENT_HEAP] = {"small-parent-heap", LEVEL_NOTICE,
        .message = "the parent's heap of {0} holds a result of up to {1}, but pipes.maxIpcPayloadBytes allows {2}",
        .fix = "{3}"},
    [FINDING_INHERITED_JVM_OPTIONS] = {"inherited-jvm-options", LEVEL_WARNING,
        .message = "{0} sets a heap or a CPU count, and every JVM that Tika starts inherits it; {1}",
        .fix = "take -Xmx, -Xms, -XX:MaxRAMPercentage and -XX:ActiveProcessorCount out of {0}"},
    [FINDING_COMMAND_LINE_WINS] = {"command-line-wins", LEVEL_WARNING,
        .message = "{1} has {0}, which comes after parent.args, {2}",
        .fix = "take {0} out of {1}; {3}"},
    [FINDING_JAVA_OPTS_IGNORED] = {"java-opts-ignored", LEVEL_NOTICE,
        .message = "JAVA_OPTS is set, and {0}",
        .fix = "choose sizes with the sizer's options, and move any other option to JDK_JAVA_OPTIONS"},
    [FINDING_XML_HEAP_WINS] = {"xml-heap-wins", LEVEL_NOTICE,
        .message = "in Tika 3 an -Xmx under <forkedJvmArgs> in the XML config wins over parent.args, and this config "
                   "has one",
        .fix = "keep -Xmx out of <forkedJvmArgs>, and the heap follows the limit"},
    [FINDING_CONFIG_REFUSED] = {"config-refused", LEVEL_NOTICE,
        .message = "{0}",
        .fix = "{1}"},
    [FINDING_OCR_NOT_BUDGETED] = {"ocr-not-budgeted", LEVEL_NOTICE,
        .message = "{0} tesseract, and the plan leaves it no memory",
        .fix = "{1}"},
    [FINDING_OFF_HEAP_NOT_BUDGETED] = {"off-heap-not-budgeted", LEVEL_NOTICE,
        .message = "-XX:MaxDirectMemorySize and -XX:MaxMetaspaceSize let a JVM take {0} more, and the plan has no "
                   "room for that",
        .fix = "lower those options; or {1}"},
    [FINDING_SETTING_NEEDED] = {"setting-needed", LEVEL_NOTICE,
        .message = "at these limits the sizer would by default choose fewer clients with more than {0} each",
        .fix = "run it with --min-heap {1}, or set TIKA_SIZER_MIN_HEAP={1}"},
    [FINDING_REQUEST_BELOW_LIMIT] = {"request-below-limit", LEVEL_NOTICE,
        .message = "the memory request is {0}, and elastic heaps may use all of {1}; a node that runs short evicts "
                   "such a pod first",
        .fix = "set resources.requests.memory to {2}"},

    [FINDING_WRITE_FAILED] = {"write-failed", LEVEL_ERROR,
        .message = "{0}; the files that are there stay, and the write is tried again at each poll",
        .fix = "give the output directory free space and write permission",
        .topic = ""},
    [FINDING_RELOAD_FAILED] = {"reload-failed", LEVEL_WARNING,
        .message = "{0}; the config read before stays in use",
        .fix = "mend the file and send SIGHUP again"},
    [FINDING_POLLING_ONLY] = {"polling-only", LEVEL_NOTICE,
        .message = "inotify is not available ({0}), so a change may be seen only at the next poll",
        .fix = "raise fs.inotify.max_user_instances and fs.inotify.max_user_watches on the node"},
    [FINDING_GUARD_BLIND] = {"guard-blind", LEVEL_WARNING,
        .message = "the guard cannot do its work: {0}; the next forks get fixed heaps",
        .fix = "{1}",
        .topic = ""},
    [FINDING_GUARD_CANNOT_HELP] = {"guard-cannot-help", LEVEL_WARNING,
        .message = "{0} of {1} were in use, and ending forks cannot mend that: {2} held {3}",
        .fix = "{4}",
        .topic = "{2}"},

    [FINDING_NOT_WIRED] = {"not-wired", LEVEL_WARNING,
        .message = "{0} without {1}, so {2}",
        .fix = "{3}"},
    [FINDING_RESTART_NEEDED] = {"restart-needed", LEVEL_WARNING,
        .message = "{0} can take {1} with every heap full, and {2}",
        .fix = "{3}",
        .topic = "{2}"},
    [FINDING_RESTART_ADDS_FORKS] = {"restart-adds-forks", LEVEL_NOTICE,
        .message = "Tika runs with numClients={0}, and the limits now allow {1}",
        .fix = "{2} when it suits you"},
    [FINDING_CPU_THROTTLED] = {"cpu-throttled", LEVEL_WARNING,
        .message = "the CPU limit held Tika back in {0}% of {1} scheduling periods",
        .fix = "raise the CPU limit"},
    [FINDING_OOM_KILLED] = {"oom-killed", LEVEL_WARNING,
        .message = "the kernel's count of out-of-memory kills in Tika's cgroup is {0}",
        .fix = "start Tika from the sizer's files; if it already does, raise --reserve or pass --ocr"},
    [FINDING_TEMP_ON_TMPFS] = {"temp-on-tmpfs", LEVEL_WARNING,
        .message = "Tika's temp directory, {0}, is in memory, so spooled documents count against the limit",
        .fix = "mount a disk there, or {1}"},
    [FINDING_OCR_THREADS_UNLIMITED] = {"ocr-threads-unlimited", LEVEL_WARNING,
        .message = "Tika can run {0} and has no OMP_THREAD_LIMIT, so each page starts several threads",
        .fix = "set OMP_THREAD_LIMIT=1 in Tika's environment"},

    [FINDING_TIKA_UNREACHABLE] = {"tika-unreachable", LEVEL_WARNING,
        .message = "{0}",
        .fix = "check --tika-url, and server.metricsPort or --metrics-url"},
    [FINDING_POOL_SATURATED] = {"pool-saturated", LEVEL_WARNING,
        .message = "{0} of {1} workers are busy, and {2} requests have been answered 429",
        .fix = "add replicas; raise numClients only while numClients x 2 + 2 <= cores"},
    [FINDING_FORKS_WAITING] = {"forks-waiting", LEVEL_NOTICE,
        .message = "{0} of {1} workers are busy but use little CPU, so they wait on a fetcher, the temp disk or "
                   "a remote service",
        .fix = "mend the slow dependency or add replicas; here more forks may help, with --cpus-per-fork 1"},
    [FINDING_REQUESTS_REJECTED] = {"requests-rejected", LEVEL_NOTICE,
        .message = "{2} requests have been answered 429, yet only {0} of {1} workers are busy now",
        .fix = "look for short bursts or a second pool, and raise pipes.maxWaitForClientMillis"},
    [FINDING_FORK_OOM_RESTARTS] = {"fork-oom-restarts", LEVEL_WARNING,
        .message = "forks ran out of heap {0}",
        .fix = "raise --min-heap, set embedded-limits and output-limits, or quarantine those documents"},
    [FINDING_FORK_TIMEOUT_RESTARTS] = {"fork-timeout-restarts", LEVEL_WARNING,
        .message = "forks timed out {0}",
        .fix = "lower timeout-limits and quarantine those documents, or give OCR its own server"},
    [FINDING_FORK_CRASH_RESTARTS] = {"fork-crash-restarts", LEVEL_WARNING,
        .message = "forks crashed {0}",
        .fix = "look in Tika's log for the crash report, and quarantine those documents"},
    [FINDING_PARENT_HEAP_HIGH] = {"parent-heap-high", LEVEL_NOTICE,
        .message = "the parent uses {0} of its {1} heap, most likely on large results",
        .fix = "set output-limits.writeLimit, or raise --parent-heap"},
};
/* clang-format on */

static char *fill(const char *wording, const char *const *details) {
    size_t count = 0;
    while (details[count])
        count++;
    AUTO(text_free) Text text = {0};
    for (const char *at = wording; *at; at++) {
        if (at[0] == '{' && (size_t)(at[1] - '0') < count) {
            text_add(&text, "%s", details[at[1] - '0']);
            at += 2;
        } else {
            text_append(&text, at, 1);
        }
    }
    return str_printable(text_str(&text));
}

void findings_clear(Findings *findings, FindingCode code) {
    free(findings->of[code].message);
    free(findings->of[code].fix);
    findings->of[code] = (Finding){0};
}

void findings_raise(Findings *findings, FindingCode code, const char *const *details) {
    findings_clear(findings, code);
    const Wording *wording = &WORDINGS[code];
    Finding finding = {
        .message = fill(wording->message, details), .fix = fill(wording->fix, details), .level = wording->level};
    AUTO_FREE char *topic = fill(wording->topic ?: wording->message, details);
    AUTO_FREE char *news = str_format("%s\n%s", topic, finding.fix);
    finding.news_hash = str_hash(news);
    findings->of[code] = finding;
}

void findings_soften(Findings *findings, FindingCode code) {
    findings->of[code].level = LEVEL_NOTICE;
}

void findings_add(Findings *findings, const Findings *more, FindingCode code) {
    if (!findings_have(more, code))
        return;
    str_assign(&findings->of[code].message, more->of[code].message);
    str_assign(&findings->of[code].fix, more->of[code].fix);
    findings->of[code].level = more->of[code].level;
    findings->of[code].news_hash = more->of[code].news_hash;
}

void findings_add_all(Findings *findings, const Findings *more) {
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        findings_add(findings, more, code);
}

bool findings_have(const Findings *findings, FindingCode code) {
    return findings->of[code].message != NULL;
}

bool findings_are_serious(const Findings *findings) {
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        if (findings_have(findings, code) && findings->of[code].level >= LEVEL_WARNING)
            return true;
    return false;
}

void findings_free(Findings *findings) {
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        findings_clear(findings, code);
}

const char *finding_name(FindingCode code) {
    return WORDINGS[code].name;
}

const char *level_name(Level level) {
    static const char *const NAMES[] = {
        [LEVEL_NOTICE] = "notice", [LEVEL_WARNING] = "warning", [LEVEL_ERROR] = "error"};
    return NAMES[level];
}
