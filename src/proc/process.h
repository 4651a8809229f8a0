/* Processes as /proc shows them. `root` is put before /proc, and is "" for the real one. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

typedef struct {
    pid_t pid;
    pid_t parent_pid;
    uint64_t start_ticks; /* with the pid, this tells a process from a later one with the same number */
    uint64_t cpu_ticks;   /* its own, and those of the children that it has waited for */
    uint64_t resident_bytes;
    uint64_t virtual_bytes;
    bool before_exec; /* it still runs the program of the process that started it */
    bool stopped;     /* by a signal, and not by a debugger */
    bool is_thread;
    uint64_t threads;
    char name[16];
} Process;

typedef struct {
    Process *items;
    size_t count;
    bool partial; /* a read failed that may pass at the next try */
} ProcessList;

/* A new string with the process's directory, or with our own for pid 0. */
char *process_dir(const char *root, pid_t pid);

/* Parses a line of /proc/PID/stat. -ESRCH for a process that has ended and not been waited for. */
int process_parse_stat(const char *line, Process *process);

/* -ESRCH means that it has gone, and no other error does. */
int process_read(const char *root, pid_t pid, Process *process);

/* Whether a read that failed so may pass at the next try, as after ENFILE. */
bool process_read_may_pass(int failure);

/* Its status, if it has ended and not been waited for. 0 tells nothing, as a reader without the right is shown that. */
int process_zombie_status(const char *root, const Process *process);

/* Whether this very process is known to have ended. One that cannot be read has not. */
bool process_gone(const char *root, const Process *process);
bool process_same(const Process *a, const Process *b);

/* When it started, on CLOCK_BOOTTIME. */
uint64_t process_start_ms(const Process *process);

/* What it holds that is backed by no file. */
int process_anonymous_bytes(const char *root, pid_t pid, uint64_t *bytes);

/* The most that it has held so, by the kernel's high-water mark, which misses no spike. 0 if that cannot be read. */
uint64_t process_peak_bytes(const char *root, pid_t pid);

/* Has the kernel count that afresh. It takes the process's user id. */
int process_reset_peak(const char *root, pid_t pid);

/* The names in its `name` directory, such as "task" or "fd", that are numbers. */
Strings process_entries(const char *root, pid_t pid, const char *name);

/* The words of the command line, or the variables: `name` is "cmdline" or "environ". */
int process_strings(const char *root, pid_t pid, const char *name, Strings *strings);

/* The id that the kernel last gave out, or 0 where it does not tell. */
uint64_t process_last_id(const char *root);

/* Every process that can be seen. This is the one walk of /proc. */
ProcessList process_list_all(const char *root);

/* Those that have started between two results of process_last_id(), at a cost that does not grow with the machine.
 * Where the two do not tell which those are, it lists all. */
ProcessList process_list_between(const char *root, uint64_t after_id, uint64_t last_id);

/* The process with this id, or NULL. */
const Process *process_list_find(const ProcessList *list, pid_t pid);
void process_list_free(ProcessList *list);

enum { EXIT_STATUS_UNKNOWN = -1 };

/* A pidfd for this very process, which is readable once it has ended. Negative where it has, or there are none. */
int process_open_pidfd(const char *root, const Process *process);

/* Its status as wait() gives it. From Linux 6.15 the pidfd has that once the process has been waited for. Any kernel
 * has it until then, which is seldom long enough. */
int process_exit_status(const char *root, const Process *process, int pidfd);

/* Signals this very process, and never one that has taken its id since. -ESRCH when it has ended. */
int process_signal(const char *root, const Process *process, int signal);

/* The same for each of its threads. */
int process_signal_threads(const Process *process, int signal);

/* The one way in which the sizer ends one: SIGKILL, and from Linux 5.15 its memory is freed without waiting for it to
 * run. Not SIGTERM: Tika's shutdown hook would end a JVM's tesseract first, and it could answer without that page. */
int process_kill(const char *root, const Process *process);
