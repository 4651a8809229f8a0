/* exec: writes the files, leaves the daemon beside the command, and becomes the command. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/run.h"
#include "daemon/daemon.h"
#include "daemon/private_dir.h"
#include "tika/jvm_options.h"
#include "tika/wiring.h"

/* The kernel ends every other process when the first has gone, and the daemon may still be storing what it has seen. */
enum { INIT_LINGER_MS = 500 };

/* Returns the command's status as a shell gives it, if the command was among those that had ended, and else -1. */
static int reap(pid_t command) {
    int result = -1;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        if (pid == command)
            result = WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
    return result;
}

/* Tika drops its requests on SIGTERM, and Docker has no hook before a stop. So a child passes that signal on once they
 * have finished. Returns whether it has started. */
static bool stop_after_drain(const Settings *settings, pid_t command) {
    pid_t child = fork();
    if (child != 0)
        return child > 0;
    Settings drain = *settings;
    Error error = {0};
    char *found = NULL;
    if (!drain.daemon.output_dir && private_dir_find(0, &found, &error) == 0)
        drain.daemon.output_dir = found;
    drain.closes_port = true;
    if (command_drain(&drain, &error) < 0)
        log_line(LOG_WARNING, "stopping Tika while it is still at work");
    kill(command, SIGTERM);
    _exit(0);
}

static int serve_as_init(const Settings *settings, pid_t command, const sigset_t *signals) {
    int status = -1;
    bool drains = false;
    while (status < 0) {
        siginfo_t signal = {0};
        /* What a terminal sends has reached the command too. */
        bool passes_on = sigwaitinfo(signals, &signal) > 0 && signal.si_signo != SIGCHLD && signal.si_code != SI_KERNEL;
        if (passes_on && signal.si_signo == SIGTERM && !drains) {
            drains = stop_after_drain(settings, command);
            passes_on = !drains;
        }
        if (passes_on)
            kill(command, signal.si_signo);
        status = reap(command);
    }
    for (uint64_t until_ms = clock_now_ms() + INIT_LINGER_MS;
         waitpid(-1, NULL, WNOHANG) >= 0 && clock_now_ms() < until_ms;)
        clock_sleep_ms(10);
    return status;
}

/* A JVM reaps no orphan, so as PID 1 we stay to do that. Returns the exit status there, and -1 in the process that goes
 * on. */
static int stay_as_init(const Settings *settings) {
    sigset_t signals;
    sigset_t before;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, &before);
    signal(SIGCHLD, SIG_DFL);
    pid_t command = fork();
    if (command > 0)
        return serve_as_init(settings, command, &signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return -1;
}

/* Where exec is unsure of its command, it exports nothing that a JVM, Tika or another program takes by itself. */
static void export_plan(const Daemon *daemon, bool has_parent_args) {
    Rendering rendering = {
        .plan = &daemon->snapshot.plan, .config = &daemon->setup->config, .directory = daemon->options.output_dir};
    bool unsure = daemon->setup->doubt != DOUBT_NONE;
    AUTO(strings_free) Strings variables = env_variables(&rendering);
    for (size_t i = 0; i < variables.count; i++) {
        char *value = variables.items[i];
        const char *name = strsep(&value, "=");
        if (!unsure || !str_lists("TIKA_CONFIG OMP_THREAD_LIMIT", " ", name))
            setenv(name, value, true);
    }
    setenv(MARK_VARIABLE, rendering.directory, true);
    if (daemon->remedies.placed && !strchr(rendering.directory, ':')) {
        AUTO_FREE char *path = str_format("%s:%s", rendering.directory, getenv("PATH") ?: "/usr/bin:/bin");
        setenv("PATH", path, true);
    }
    if (unsure || has_parent_args)
        return;

    AUTO(text_free) Text options = text_of(getenv("JDK_JAVA_OPTIONS") ?: "");
    AUTO_FREE char *argfile = str_format("@%s/%s", rendering.directory, PARENT_ARGS_NAME);
    jvm_append_argument(&options, argfile);
    setenv("JDK_JAVA_OPTIONS", options.data, true);
}

/* Returns only if the command does not run. */
static int size_and_become(const Settings *settings, const DaemonOptions *options, Error *error) {
    AUTO(setup_free) Setup setup = setup_for(COMMAND_EXEC, settings);
    AUTO(daemon_free) Daemon *daemon = daemon_new(DAEMON_FOR_EXEC, options, &settings->sources, &setup);
    AUTO(strings_free) Strings words = {0};
    for (char *const *operand = settings->operands; *operand; operand++)
        strings_add(&words, "%s", *operand);
    findings_add_all(&daemon->standing, settings->typos);
    bool has_parent_args = wiring_prepare(&setup, options->output_dir, &words);
    daemon_dismiss_earlier(options->output_dir);
    AUTO(strings_free) Strings moved = {0};
    int r = setup_load_config(&setup, options->output_dir, error)
                ?: gatekeeper_open(&daemon->gatekeeper, &setup, &words, &moved, error) ?: write_once(daemon, error);
    if (r != STATUS_DONE && options->private_dir)
        file_remove_all(options->output_dir, WITH_DIRECTORIES);
    if (r != STATUS_DONE)
        return r;
    if (daemon_observes(daemon))
        daemon_start_beside(daemon);

    export_plan(daemon, has_parent_args);
    Strings *command = daemon->gatekeeper.moved.port ? &moved : &words;
    command->items = array_grow(command->items, command->count, sizeof *command->items);
    command->items[command->count] = NULL;
    return become(command->items);
}

int command_exec(const Settings *settings, Error *error) {
    int status = getpid() == 1 ? stay_as_init(settings) : -1;
    if (status >= 0)
        return status;
    DaemonOptions options = settings->daemon;
    AUTO_FREE char *made = NULL;
    options.private_dir = !options.output_dir;
    int r = options.private_dir ? private_dir_make(&made, error) : 0;
    options.output_dir = options.output_dir ?: made;
    return r < 0 ? r : size_and_become(settings, &options, error);
}
