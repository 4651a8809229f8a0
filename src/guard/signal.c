#include "guard/signal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

/* An open /proc/PID is a pidfd. What is verified after opening it holds for the process that gets the signal. */
int signal_member(const char *root, const Member *member, int signal) {
    AUTO_FREE char *path = process_dir(root, member->process.pid);
    AUTO_CLOSE int pidfd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (pidfd < 0 || !process_alive(root, &member->process))
        return -ESRCH;
    return syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) < 0 ? -errno : 0;
}
