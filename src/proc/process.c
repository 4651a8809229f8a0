#include "proc/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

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
    STAT_START = 22,
    STAT_VIRTUAL = 23,
    STAT_RSS = 24,
    STAT_EXIT_CODE = 52,
};

enum { PF_FORKNOEXEC = 0x40 };

char *process_dir(const char *root, pid_t pid) {
    return pid ? str_format("%s/proc/%d", root, pid) : str_format("%s/proc/self", root);
}

int process_parse_stat(const char *line, Process *process) {
    /* The name may itself hold spaces and brackets. */
    const char *opening = strchr(line, '(');
    const char *at = strrchr(line, ')');
    if (!opening || !at || at < opening || at[1] != ' ')
        return -EINVAL;
    if (at[2] == 'Z' || at[2] == 'X')
        return -ESRCH;
    Process parsed = {.pid = (pid_t)strtol(line, NULL, 10)};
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

int process_read(const char *root, pid_t pid, Process *process) {
    if (pid <= 0)
        return -ESRCH;
    AUTO_FREE char *directory = process_dir(root, pid);
    AUTO(text_free) Text line = {0};
    int r = file_read_small(directory, "stat", &line);
    if (r < 0)
        return r == -ENOENT ? -ESRCH : r;
    return process_parse_stat(line.data, process);
}

static uint64_t stat_field(const char *name_end, int position) {
    const char *at = name_end;
    for (int i = STAT_STATE; at && i <= position; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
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

bool process_alive(const char *root, const Process *process) {
    Process now = {0};
    return process_read(root, process->pid, &now) == 0 && process_same(&now, process);
}

uint64_t process_start_ms(const Process *process) {
    return process->start_ticks * MS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

int process_anonymous_bytes(const char *root, pid_t pid, uint64_t *bytes) {
    AUTO_FREE char *directory = process_dir(root, pid);
    AUTO(text_free) Text line = {0};
    int r = file_read_small(directory, "statm", &line);
    if (r < 0)
        return r == -ENOENT ? -ESRCH : r;
    char *at = line.data + strcspn(line.data, " ");
    uint64_t resident_pages = strtoull(at, &at, 10);
    uint64_t shared_pages = strtoull(at, NULL, 10);
    *bytes = (resident_pages - min_u64(shared_pages, resident_pages)) * (uint64_t)sysconf(_SC_PAGESIZE);
    return 0;
}

uint64_t process_peak_bytes(const char *root, pid_t pid) {
    AUTO_FREE char *directory = process_dir(root, pid);
    AUTO(text_free) Text status = {0};
    file_read_small(directory, "status", &status);
    uint64_t mark_kib = line_number(text_str(&status), "VmHWM:", 0);
    return (mark_kib - min_u64(line_number(text_str(&status), "RssFile:", 0), mark_kib)) * KIB;
}

Strings process_list(const char *root, pid_t pid, const char *name) {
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

const Process *process_table_find(const ProcessTable *table, pid_t pid) {
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i].pid == pid)
            return &table->items[i];
    return NULL;
}

/* /proc lists processes in the order of their ids, so *cursor only moves forward. */
static bool find_known(const ProcessTable *table, size_t *cursor, Process *process) {
    while (*cursor < table->count && table->items[*cursor].pid < process->pid)
        ++*cursor;
    const Process *known = *cursor < table->count ? &table->items[*cursor] : NULL;
    if (!known || known->pid != process->pid || known->entry != process->entry)
        return false;
    *process = *known;
    return true;
}

void process_table_refresh(const char *root, ProcessTable *table) {
    AUTO(process_table_free) ProcessTable before = *table;
    *table = (ProcessTable){0};
    AUTO_FREE char *path = str_format("%s/proc", root);
    DIR *directory = opendir(path);
    size_t cursor = 0;
    for (struct dirent *entry = NULL; directory && (entry = readdir(directory));) {
        uint64_t pid = 0;
        if (parse_integer(entry->d_name, &pid) < 0)
            continue;
        Process process = {.pid = (pid_t)pid, .entry = entry->d_ino};
        if (!find_known(&before, &cursor, &process) && process_read(root, process.pid, &process) < 0)
            continue;
        process.entry = entry->d_ino;
        table->items = array_grow(table->items, table->count, sizeof process);
        table->items[table->count++] = process;
    }
    if (directory)
        closedir(directory);
}

ProcessTable process_table_read(const char *root) {
    ProcessTable table = {0};
    process_table_refresh(root, &table);
    return table;
}

uint64_t process_last_id(const char *root) {
    AUTO(text_free) Text line = {0};
    file_read_small(root, "proc/loadavg", &line);
    return strtoull(strrchr(text_str(&line), ' ') ?: "", NULL, 10);
}

void process_table_free(ProcessTable *table) {
    free(table->items);
    *table = (ProcessTable){0};
}
