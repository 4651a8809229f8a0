#include "live/running_review.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/label.h"
#include "base/units.h"
#include "output/names.h"
#include "plan/review.h"

/* Every JVM is throttled while it starts, so a few periods prove nothing. */
enum { THROTTLED_PERCENT = 25, MIN_PERIODS = 100 };

static uint64_t fork_bytes(uint64_t heap_bytes) {
    return heap_bytes + jvm_overhead_bytes(heap_bytes);
}

Plan running_budget(const Running *running, const Request *request) {
    Shape seen = {MODE_PER_CLIENT, 1, max_u64(running->fork_count, 1), running->parent.heap_bytes};
    Plan plan = plan_for_shape(request, running->wired ? running->shape : seen);
    plan.shape.parent_heap_bytes = running->parent.heap_bytes;
    plan.fork_heap_bytes = running->next_heap_bytes ?: plan.fork_heap_bytes;
    plan_account(&plan, &request->policy);

    uint64_t known_forks = running->wired ? min_u64(running->fork_count, plan.forks) : plan.forks;
    plan.total_bytes -= known_forks * fork_bytes(plan.fork_heap_bytes);
    for (size_t i = 0; i < running->fork_count; i++)
        plan.total_bytes += fork_bytes(running->forks[i].heap_bytes);
    plan.fits = plan.total_bytes <= plan.memory_bytes;
    return plan;
}

void running_review_wiring(const Running *running, const char *output_dir, Findings *findings) {
    Label pid = label_number((uint64_t)running->tika.process.pid);
    bool tika_3 = running->shape.mode == MODE_WATCHDOG;
    /* A program that embeds Tika shows how it is wired only once it has a fork. */
    bool can_tell = running->fork_count > 0 || running->tika.role != ROLE_OTHER;
    if (!running->wired && !tika_3 && can_tell) {
        AUTO_FREE char *fix = str_format("start Tika with -c %s/%s", output_dir, CONFIG_NAME);
        RAISE(findings, FINDING_NOT_WIRED, pid.text, ("the sizer's " CONFIG_NAME),
              running->parent.heap_is_ours ? "its forks get the parent's heap" : "its forks are not sized", fix);
    } else if (!running->parent.heap_is_set) {
        AUTO_FREE char *fix = str_format("put @%s/%s last in Tika's JDK_JAVA_OPTIONS", output_dir, PARENT_ARGS_NAME);
        RAISE(findings, FINDING_NOT_WIRED, pid.text, PARENT_ARGS_NAME, "its heap is not the planned one", fix);
    }
}

static void name_jvm(Text *names, const char *role, const Jvm *jvm) {
    text_add(names, "%s%s %d (%s)", names->length ? ", " : "", role, jvm->process.pid, label_mib(jvm->heap_bytes).text);
}

static void review_overflow(const Running *running, const Request *request, const Plan *budget, bool recycling,
                            Findings *findings) {
    AUTO(text_free) Text names = {0};
    name_jvm(&names, "parent", &running->parent);
    bool any_oversized = false;
    for (size_t i = 0; i < running->fork_count; i++) {
        name_jvm(&names, "fork", &running->forks[i]);
        any_oversized = any_oversized || running_fork_oversized(running, &running->forks[i]);
    }
    if (running->wired && running->fork_count < budget->forks)
        text_add(&names, " and %s yet to start", label_count(budget->forks - running->fork_count, "fork").text);

    Plan recycled = *budget;
    plan_account(&recycled, &request->policy);
    const char *fix = "restart Tika";
    if (any_oversized && recycled.fits)
        fix = recycling ? "wait: the oversized forks are being recycled"
                        : "restart Tika, or run watch with --recycle-forks";
    RAISE(findings, FINDING_RESTART_NEEDED, names.data, label_mib(budget->total_bytes).text,
          label_mib(budget->memory_bytes).text, fix);
}

void running_review_fit(const Running *running, const Request *request, const Plan *plan, bool recycling,
                        Findings *findings) {
    Plan budget = running_budget(running, request);
    /* Where even a fresh start would take as much, does-not-fit has said it all. */
    if (!budget.fits && budget.total_bytes > plan->total_bytes)
        review_overflow(running, request, &budget, recycling, findings);
    if (running->wired && running->shape.num_clients < plan->shape.num_clients)
        RAISE(findings, FINDING_RESTART_ADDS_FORKS, label_number(running->shape.num_clients).text,
              label_number(plan->shape.num_clients).text);
    if (running->wired && running->shape.num_clients > plan->shape.num_clients)
        review_cores(&budget, "restart Tika, which then starts fewer", findings);
}

/* Tika runs OCR whenever it finds the program on its PATH. Returns a new string, or NULL. */
static char *find_tesseract(const ProcessEnv *env) {
    AUTO_FREE char *directories = str_format("%s", process_env_variable(env, "PATH") ?: "/usr/bin");
    for (char *rest = directories, *directory = NULL; (directory = strsep(&rest, ":"));) {
        AUTO_FREE char *path = str_format("%s/tesseract", directory);
        AUTO_FREE char *reached = process_env_path(env, path);
        if (access(reached, F_OK) == 0)
            return str_format("%s", path);
    }
    return NULL;
}

void running_review_health(const Running *running, const Usage *usage, Findings *findings) {
    const ProcessEnv *env = &running->tika.env;
    if (usage->periods >= MIN_PERIODS && usage->throttled_periods >= usage->periods * THROTTLED_PERCENT / 100)
        RAISE(findings, FINDING_CPU_THROTTLED, label_number(usage->throttled_periods * 100 / usage->periods).text,
              label_number(usage->periods).text);
    if (usage->oom_kills > 0)
        RAISE(findings, FINDING_OOM_KILLED, label_number(usage->oom_kills).text);

    AUTO(jvm_options_free) JvmOptions options = {0};
    jvm_options_launch(&options, env, &running->tika.jvm_args);
    const char *temp_dir = options.temp_dir ?: "/tmp";
    AUTO_FREE char *reached = process_env_path(env, temp_dir);
    struct statfs file_system;
    if (statfs(reached, &file_system) == 0 && file_system.f_type == TMPFS_MAGIC)
        RAISE(findings, FINDING_TEMP_ON_TMPFS, temp_dir);

    AUTO_FREE char *tesseract = process_env_variable(env, "OMP_THREAD_LIMIT") ? NULL : find_tesseract(env);
    if (tesseract)
        RAISE(findings, FINDING_OCR_THREADS_UNLIMITED, tesseract);
}
