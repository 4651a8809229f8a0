/* Processes as /proc shows them. `root` is put before /proc, and is "" for the real one. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "proc/process_env.h"

typedef struct {
    pid_t pid;
    pid_t parent_pid;
    uint64_t start_ticks; /* with the pid, this tells a process from a later one with the same number */
    uint64_t cpu_ticks;   /* its own, and those of the children that it has waited for */
    uint64_t resident_bytes;
    uint64_t virtual_bytes;
    bool before_exec; /* it still runs the program of the process that started it */
    char name[16];
    ino_t entry; /* in a table: of its directory in /proc, which a later process with its id does not get */
} Process;

typedef struct {
    Process *items;
    size_t count;
} ProcessTable;

/* A new string with the process's directory, or with our own for pid 0. */
char *process_dir(const char *root, pid_t pid);

/* Parses a line of /proc/PID/stat. -ESRCH for a process that has ended and not been waited for. */
int process_parse_stat(const char *line, Process *process);

int process_read(const char *root, pid_t pid, Process *process);

/* Its status, if it has ended and not been waited for. 0 tells nothing, as a reader without the right is shown that. */
int process_zombie_status(const char *root, const Process *process);

/* Whether this very process still runs. */
bool process_alive(const char *root, const Process *process);
bool process_same(const Process *a, const Process *b);

/* When it started, on CLOCK_BOOTTIME. */
uint64_t process_start_ms(const Process *process);

/* What it holds that is backed by no file. */
int process_anonymous_bytes(const char *root, pid_t pid, uint64_t *bytes);

/* The most that it has held so, by the kernel's high-water mark, which misses no spike. 0 if that cannot be read. */
uint64_t process_peak_bytes(const char *root, pid_t pid);

/* The names in its `name` directory, such as "task" or "fd", that are numbers. */
Strings process_list(const char *root, pid_t pid, const char *name);

/* The words of the command line, or the variables: `name` is "cmdline" or "environ". */
int process_strings(const char *root, pid_t pid, const char *name, Strings *strings);

/* The process with this id in the table, or NULL. */
const Process *process_table_find(const ProcessTable *table, pid_t pid);

/* Every process that can be seen. */
ProcessTable process_table_read(const char *root);

/* Drops the processes that have gone and reads the new ones; the rest stay as they were first read. This is the one
 * walk of /proc. */
void process_table_refresh(const char *root, ProcessTable *table);

/* The id that the kernel last gave out, or 0. While it stays the same, no process has started. */
uint64_t process_last_id(const char *root);

void process_table_free(ProcessTable *table);
