#include "proc/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/units.h"

/* The kernel's own ceiling for arguments and environment together is a little less. */
#define MAX_STRINGS_BYTES (8 * MIB)

/* Positions in /proc/PID/stat, counted from 1 as proc(5) does. */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER_TIME = 14,
    STAT_CHILD_SYSTEM_TIME = 17,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_VIRTUAL = 23,
    STAT_RSS = 24,
    STAT_EXIT_SIGNAL = 38,
    STAT_EXIT_CODE = 52,
};

enum { PF_FORKNOEXEC = 0x40 };

/* Beyond this, to walk /proc is quicker than to try each id. */
enum { MAX_IDS_TRIED = 4096 };

char *process_dir(const char *root, pid_t pid) {
    return pid ? str_format("%s/proc/%d", root, pid) : str_format("%s/proc/self", root);
}

static uint64_t stat_field(const char *name_end, int position) {
    const char *at = name_end;
    for (int i = STAT_STATE; at && i <= position; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

int process_parse_stat(const char *line, Process *process) {
    /* The name may itself hold spaces and brackets. */
    const char *opening = strchr(line, '(');
    const char *at = strrchr(line, ')');
    if (!opening || !at || at < opening || at[1] != ' ')
        return -EINVAL;
    if (at[2] == 'Z' || at[2] == 'X')
        return -ESRCH;
    Process parsed = {
        .pid = (pid_t)strtol(line, NULL, 10),
        .stopped = at[2] == 'T',
        .is_thread = stat_field(at, STAT_EXIT_SIGNAL) == UINT64_MAX,
    };
    snprintf(parsed.name, sizeof parsed.name, "%.*s", (int)(at - opening - 1), opening + 1);

    for (int position = STAT_STATE; position <= STAT_RSS; position++) {
        at = strchr(at + 1, ' ');
        if (!at)
            return -EINVAL;
        uint64_t value = strtoull(at + 1, NULL, 10);
        if (position == STAT_PARENT)
            parsed.parent_pid = (pid_t)value;
        else if (position >= STAT_USER_TIME && position <= STAT_CHILD_SYSTEM_TIME)
            parsed.cpu_ticks += value;
        else if (position == STAT_START)
            parsed.start_ticks = value;
        else if (position == STAT_THREADS)
            parsed.threads = value;
        else if (position == STAT_FLAGS)
            parsed.before_exec = value & PF_FORKNOEXEC;
        else if (position == STAT_VIRTUAL)
            parsed.virtual_bytes = value;
        else if (position == STAT_RSS)
            parsed.resident_bytes = value * (uint64_t)sysconf(_SC_PAGESIZE);
    }
    *process = parsed;
    return 0;
}

/* /proc may hide a process that runs, so the kernel is asked too. */
static int read_failure(const char *root, pid_t pid, int failure) {
    if (failure != -ENOENT)
        return failure;
    return *root || (kill(pid, 0) < 0 && errno == ESRCH) ? -ESRCH : -EACCES;
}

bool process_read_may_pass(int failure) {
    return failure < 0 && failure != -ESRCH && failure != -ENOENT && failure != -EACCES && failure != -EPERM;
}

int process_read(const char *root, pid_t pid, Process *process) {
    if (pid <= 0)
        return -ESRCH;
    AUTO_FREE char *directory = process_dir(root, pid);
    AUTO(text_free) Text line = {0};
    int r = file_read_small(directory, "stat", &line);
    if (r < 0)
        return read_failure(root, pid, r);
    return process_parse_stat(line.data, process);
}

int process_zombie_status(const char *root, const Process *process) {
    AUTO_FREE char *directory = process_dir(root, process->pid);
    AUTO(text_free) Text line = {0};
    file_read_small(directory, "stat", &line);
    const char *name_end = strrchr(text_str(&line), ')');
    if (!name_end || !str_after(name_end, ") Z") || stat_field(name_end, STAT_START) != process->start_ticks)
        return 0;
    return (int)stat_field(name_end, STAT_EXIT_CODE);
}

bool process_same(const Process *a, const Process *b) {
    return a->pid == b->pid && a->start_ticks == b->start_ticks;
}

bool process_gone(const char *root, const Process *process) {
    Process now = *process;
    return process_read(root, process->pid, &now) == -ESRCH || !process_same(&now, process);
}

uint64_t process_start_ms(const Process *process) {
    return process->start_ticks * MS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

int process_anonymous_bytes(const char *root, pid_t pid, uint64_t *bytes) {
    AUTO_FREE char *directory = process_dir(root, pid);
    AUTO(text_free) Text line = {0};
    int r = file_read_small(directory, "statm", &line);
    if (r < 0)
        return read_failure(root, pid, r);
    char *at = line.data + strcspn(line.data, " ");
    uint64_t resident_pages = strtoull(at, &at, 10);
    uint64_t shared_pages = strtoull(at, NULL, 10);
    *bytes = (resident_pages - min_u64(shared_pages, resident_pages)) * (uint64_t)sysconf(_SC_PAGESIZE);
    return 0;
}

int process_reset_peak(const char *root, pid_t pid) {
    static const char RESET_HIGH_WATER[] = "5";
    AUTO_FREE char *path = str_format("%s/proc/%d/clear_refs", root, pid);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -errno : file_write_fd(fd, RESET_HIGH_WATER, strlen(RESET_HIGH_WATER));
}

uint64_t process_peak_bytes(const char *root, pid_t pid) {
    AUTO_FREE char *directory = process_dir(root, pid);
    AUTO(text_free) Text status = {0};
    file_read_small(directory, "status", &status);
    uint64_t mark_kib = line_number(text_str(&status), "VmHWM:", 0);
    return (mark_kib - min_u64(line_number(text_str(&status), "RssFile:", 0), mark_kib)) * KIB;
}

Strings process_entries(const char *root, pid_t pid, const char *name) {
    Strings names = {0};
    AUTO_FREE char *path = str_format("%s/proc/%d/%s", root, pid, name);
    DIR *directory = opendir(path);
    for (struct dirent *entry = NULL; directory && (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            strings_add(&names, "%s", entry->d_name);
    if (directory)
        closedir(directory);
    return names;
}

int process_strings(const char *root, pid_t pid, const char *name, Strings *strings) {
    AUTO_FREE char *path = str_format("%s/proc/%d/%s", root, pid, name);
    AUTO(text_free) Text content = {0};
    int r = file_read_at(AT_FDCWD, path, MAX_STRINGS_BYTES, &content);
    for (size_t at = 0; at < content.length; at += strlen(content.data + at) + 1)
        strings_add(strings, "%s", content.data + at);
    return r;
}

uint64_t process_last_id(const char *root) {
    AUTO(text_free) Text line = {0};
    struct statfs file_system;
    /* A runtime may put a file of its own there, as lxcfs does. */
    if (*root || statfs("/proc/loadavg", &file_system) < 0 || file_system.f_type != PROC_SUPER_MAGIC)
        return 0;
    file_read_small("/proc", "loadavg", &line);
    return strtoull(strrchr(text_str(&line), ' ') ?: "", NULL, 10);
}

static void list_add(ProcessList *list, const char *root, pid_t pid) {
    Process process = {0};
    int r = process_read(root, pid, &process);
    if (r == 0 && !process.is_thread) {
        list->items = array_grow(list->items, list->count, sizeof process);
        list->items[list->count++] = process;
    }
    list->partial |= process_read_may_pass(r);
}

ProcessList process_list_all(const char *root) {
    AUTO_FREE char *path = str_format("%s/proc", root);
    DIR *directory = opendir(path);
    ProcessList list = {.partial = !directory};
    uint64_t pid = 0;
    for (struct dirent *entry = NULL; directory && (entry = readdir(directory));)
        if (parse_integer(entry->d_name, &pid) == 0)
            list_add(&list, root, (pid_t)pid);
    if (directory)
        closedir(directory);
    return list;
}

ProcessList process_list_between(const char *root, uint64_t after_id, uint64_t last_id) {
    if (!after_id || last_id < after_id || last_id - after_id > MAX_IDS_TRIED)
        return process_list_all(root);
    ProcessList list = {0};
    for (uint64_t id = after_id + 1; id <= last_id; id++)
        list_add(&list, root, (pid_t)id);
    return list;
}

const Process *process_list_find(const ProcessList *list, pid_t pid) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].pid == pid)
            return &list->items[i];
    return NULL;
}

void process_list_free(ProcessList *list) {
    free(list->items);
    *list = (ProcessList){0};
}

/* The kernel's struct pidfd_info in its first size, which older headers lack. */
typedef struct {
    uint64_t mask;
    uint8_t unused[52];
    int32_t exit_code;
} PidfdInfo;

#define GET_INFO _IOWR(0xFF, 11, PidfdInfo)
enum { INFO_EXIT = 1 << 3 };

int process_open_pidfd(const char *root, const Process *process) {
    int pidfd = *root ? -1 : (int)syscall(SYS_pidfd_open, process->pid, 0);
    if (process_gone(root, process))
        close_fd(&pidfd);
    return pidfd;
}

int process_exit_status(const char *root, const Process *process, int pidfd) {
    PidfdInfo info = {.mask = INFO_EXIT};
    if (pidfd >= 0 && ioctl(pidfd, GET_INFO, &info) == 0 && info.mask & INFO_EXIT)
        return info.exit_code;
    return process_zombie_status(root, process) ?: EXIT_STATUS_UNKNOWN;
}

#ifndef SYS_process_mrelease
#define SYS_process_mrelease 448
#endif

/* An open /proc/PID is a pidfd. What is verified after opening it holds for the process that gets the signal. */
int process_signal(const char *root, const Process *process, int signal) {
    AUTO_FREE char *path = process_dir(root, process->pid);
    AUTO_CLOSE int pidfd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Process now = {0};
    int r = pidfd < 0 ? read_failure(root, process->pid, -errno) : process_read(root, process->pid, &now);
    if (r < 0)
        return r;
    if (!process_same(&now, process))
        return -ESRCH;
    if (syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) == 0)
        return 0;
    /* An old kernel or a seccomp filter may refuse the call. An id from another /proc could be anybody's here. */
    if ((errno != ENOSYS && errno != EPERM) || *root)
        return -errno;
    return kill(process->pid, signal) < 0 ? -errno : 0;
}

int process_signal_threads(const Process *process, int signal) {
    AUTO(strings_free) Strings threads = process_entries("", process->pid, "task");
    if (process_gone("", process))
        return -ESRCH;
    for (size_t i = 0; i < threads.count; i++)
        syscall(SYS_tgkill, process->pid, strtol(threads.items[i], NULL, 10), signal);
    return 0;
}

int process_kill(const char *root, const Process *process) {
    int r = process_signal(root, process, SIGKILL);
    AUTO_CLOSE int pidfd = r < 0 ? -1 : (int)syscall(SYS_pidfd_open, process->pid, 0);
    if (pidfd >= 0) /* this does nothing to a process that is not dying */
        syscall(SYS_process_mrelease, pidfd, 0);
    return r;
}
