#include "guard/signal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

#ifndef SYS_process_mrelease
#define SYS_process_mrelease 448
#endif

/* An open /proc/PID is a pidfd. What is verified after opening it holds for the process that gets the signal. */
int signal_member(const char *root, const Member *member, int signal) {
    AUTO_FREE char *path = process_dir(root, member->process.pid);
    AUTO_CLOSE int pidfd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (pidfd < 0 || !process_alive(root, &member->process))
        return -ESRCH;
    if (syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) == 0)
        return 0;
    /* An old kernel or a seccomp filter may refuse the call. An id from another /proc could be anybody's here. */
    if ((errno != ENOSYS && errno != EPERM) || *root)
        return -errno;
    return kill(member->process.pid, signal) < 0 ? -errno : 0;
}

void signal_release_memory(const Member *member) {
    AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, member->process.pid, 0);
    if (pidfd >= 0)
        syscall(SYS_process_mrelease, pidfd, 0);
}
