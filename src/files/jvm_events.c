#include "files/jvm_events.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/quantity.h"

static const char *const PREFIXES[JVM_EVENT_COUNT] = {
    [JVM_EVENT_OUT_OF_MEMORY] = "out-of-memory ", [JVM_EVENT_CRASH] = "crash ", [JVM_EVENT_OCR_FAILED] = "ocr-failed "};

void jvm_events_add_options(Strings *options, const char *directory) {
    /* The JVM divides its commands at ; and at a newline, and replaces %p, whatever the quotes. */
    if (strpbrk(directory, ";%\n"))
        return;
    AUTO(text_free) Text fifo = {0};
    for (const char *at = directory; *at; at++)
        text_add(&fifo, *at == '\'' ? "'\"%c\"'" : "%c", *at);
    text_add(&fifo, "/" JVM_EVENTS_NAME);
    /* The JVM announces such a command, and Tika 3's pipes forks speak their protocol on stdout. */
    strings_add(options, "-XX:+DisplayVMOutputToStderr");
    /* Opened for reading too, a FIFO does not wait for a reader. */
    strings_add(options, "-XX:OnOutOfMemoryError=echo %s%%p 1<>'%s'", PREFIXES[JVM_EVENT_OUT_OF_MEMORY], fifo.data);
    strings_add(options, "-XX:OnError=echo %s%%p 1<>'%s'", PREFIXES[JVM_EVENT_CRASH], fifo.data);
}

int jvm_events_open(const Directory *directory) {
    unlinkat(directory->fd, JVM_EVENTS_NAME, 0);
    if (mkfifoat(directory->fd, JVM_EVENTS_NAME, 0600) < 0)
        return -errno;
    return jvm_events_join(directory);
}

int jvm_events_join(const Directory *directory) {
    if (!directory_has(directory, JVM_EVENTS_NAME, S_IFIFO))
        return -ENOENT;
    int fifo = openat(directory->fd, JVM_EVENTS_NAME, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);
    return fifo < 0 ? -errno : fifo;
}

int jvm_events_give(int fifo, const char *tika_dir) {
    struct stat tika;
    return stat(tika_dir, &tika) < 0 || fchown(fifo, tika.st_uid, (gid_t)-1) < 0 ? -errno : 0;
}

int jvm_events_connect(const char *directory) {
    AUTO_FREE char *path = str_format("%s/" JVM_EVENTS_NAME, directory);
    int fifo = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);
    return fifo < 0 ? -errno : fifo;
}

void jvm_events_send(const char *directory, JvmEvent event, pid_t pid) {
    AUTO_CLOSE int fifo = jvm_events_connect(directory);
    if (fifo >= 0)
        dprintf(fifo, "%s%d\n", PREFIXES[event], pid);
}

Strings jvm_events_read(int fifo) {
    Strings lines = {0};
    char buffer[PIPE_BUF] = "";
    char *rest = read(fifo, buffer, sizeof buffer - 1) > 0 ? buffer : NULL;
    for (const char *line = NULL; (line = strsep(&rest, "\n")) && rest;)
        strings_add(&lines, "%s", line);
    return lines;
}

JvmEvent jvm_event_parse(const char *line, pid_t *pid) {
    for (JvmEvent event = JVM_EVENT_NONE + 1; event < JVM_EVENT_COUNT; event++) {
        const char *digits = str_after(line, PREFIXES[event]);
        uint64_t number = 0;
        if (digits && parse_integer(digits, &number) == 0 && number <= INT32_MAX) {
            *pid = (pid_t)number;
            return event;
        }
    }
    return JVM_EVENT_NONE;
}
