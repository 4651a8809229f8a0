#include "proc/exit_status.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/file.h"

/* The kernel's struct pidfd_info in its first size, which older headers lack. */
typedef struct {
    uint64_t mask;
    uint8_t unused[52];
    int32_t exit_code;
} PidfdInfo;

#define GET_INFO _IOWR(0xFF, 11, PidfdInfo)
enum { INFO_EXIT = 1 << 3 };

/* Positions in /proc/PID/stat, counted from 1. */
enum { STAT_STATE = 3, STAT_START = 22, STAT_EXIT_CODE = 52 };

int exit_watch(const char *root, const Process *process) {
    int pidfd = *root ? -1 : (int)syscall(SYS_pidfd_open, process->pid, 0);
    if (!process_alive(root, process))
        close_fd(&pidfd);
    return pidfd;
}

static uint64_t stat_field(const char *name_end, int position) {
    const char *at = name_end;
    for (int i = STAT_STATE; at && i <= position; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

/* A reader without the right to it is shown 0, so that tells nothing. */
static int status_of_zombie(const char *root, const Process *process) {
    AUTO_FREE char *directory = process_dir(root, process->pid);
    AUTO(text_free) Text line = {0};
    file_read_small(directory, "stat", &line);
    const char *name_end = strrchr(text_str(&line), ')');
    if (!name_end || !str_after(name_end, ") Z") || stat_field(name_end, STAT_START) != process->start_ticks)
        return EXIT_STATUS_UNKNOWN;
    return (int)stat_field(name_end, STAT_EXIT_CODE) ?: EXIT_STATUS_UNKNOWN;
}

int exit_status(const char *root, const Process *process, int pidfd) {
    PidfdInfo info = {.mask = INFO_EXIT};
    if (pidfd >= 0 && ioctl(pidfd, GET_INFO, &info) == 0 && info.mask & INFO_EXIT)
        return info.exit_code;
    return status_of_zombie(root, process);
}
