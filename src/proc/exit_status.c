#include "proc/exit_status.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

/* The kernel's struct pidfd_info in its first size, which older headers lack. */
typedef struct {
    uint64_t mask;
    uint8_t unused[52];
    int32_t exit_code;
} PidfdInfo;

#define GET_INFO _IOWR(0xFF, 11, PidfdInfo)
enum { INFO_EXIT = 1 << 3 };

int exit_watch(const char *root, const Process *process) {
    int pidfd = *root ? -1 : (int)syscall(SYS_pidfd_open, process->pid, 0);
    if (!process_alive(root, process))
        close_fd(&pidfd);
    return pidfd;
}

int exit_status(const char *root, const Process *process, int pidfd) {
    PidfdInfo info = {.mask = INFO_EXIT};
    if (pidfd >= 0 && ioctl(pidfd, GET_INFO, &info) == 0 && info.mask & INFO_EXIT)
        return info.exit_code;
    return process_zombie_status(root, process) ?: EXIT_STATUS_UNKNOWN;
}
