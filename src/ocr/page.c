#include "ocr/page.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/loop.h"
#include "tika/java.h"

enum { IMAGE_WORD = 1, OUTPUT_WORD = 2, READER_POLL_MS = 20, READER_WAIT_MS = 120000 };
enum { INTERRUPT_GAP_MS = 200, FAILURE_WAIT_MS = 30000 };

#define MAX_RESULT_BYTES (256 * MIB)

static const char *extension_of(char *const *words) {
    const char *last = "";
    for (; *words; last = *words++)
        if (str_equal(last, "--psm") && str_equal(*words, "0"))
            return "osd";
    return str_equal(last, "txt") || str_equal(last, "hocr") ? last : NULL;
}

bool page_read(char **words, Page *page) {
    struct stat image;
    /* What has gone to stdout cannot be taken back for another run. */
    if (!words[IMAGE_WORD] || !words[OUTPUT_WORD] || stat(words[IMAGE_WORD], &image) < 0 || !S_ISREG(image.st_mode) ||
        str_equal(words[OUTPUT_WORD], "-") || str_equal(words[OUTPUT_WORD], "stdout"))
        return false;
    *page = (Page){.words = words, .extension = extension_of(words + OUTPUT_WORD + 1)};
    AUTO(java_free) Java java = {0};
    if (process_read("", getppid(), &page->caller) < 0)
        return false;
    page->caller_is_tika = java_read("", &page->caller, &java) == 0 && java.program != PROGRAM_OTHER;
    return true;
}

void page_free(Page *page) {
    free(page->fifo);
    free(page->image);
    free(page->output);
}

static char *result_path(const Page *page) {
    return str_format("%s.%s", page->words[OUTPUT_WORD], page->extension ?: "txt");
}

void page_clear_result(const Page *page) {
    AUTO_FREE char *path = result_path(page);
    unlink(path);
}

bool page_prepare_late(Page *page) {
    if (!page->extension || !page->caller_is_tika || page->fifo)
        return false;
    AUTO_FREE char *fifo = result_path(page);
    /* Tika removes an image that it has preprocessed as soon as we exit. */
    page->image_fd = open(page->words[IMAGE_WORD], O_RDONLY | O_CLOEXEC);
    if (page->image_fd < 0 || mkfifo(fifo, 0600) < 0) {
        close_fd(&page->image_fd);
        return false;
    }
    str_assign(&page->fifo, fifo);
    return true;
}

/* Not through /proc/self, as a wrapper need not pass its descriptors on. */
void page_redirect(Page *page) {
    page->words[IMAGE_WORD] = page->image = str_format("/proc/%d/fd/%d", getpid(), page->image_fd);
    page->words[OUTPUT_WORD] = page->output = str_format("%s.late", page->words[OUTPUT_WORD]);
}

/* The FIFO is opened only now. Had we died with it open, Tika would have read an empty page. */
int page_deliver_late(const Page *page) {
    AUTO_FREE char *path = result_path(page);
    AUTO(text_free) Text result = {0};
    int r = file_read_at(AT_FDCWD, path, MAX_RESULT_BYTES, &result);
    if (r < 0 && r != -ENOENT) /* Tika takes no file for no text */
        return r;
    AUTO_CLOSE int fifo = -1;
    uint64_t until_ms = clock_now_ms() + READER_WAIT_MS;
    while ((fifo = open(page->fifo, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0) {
        if (errno != ENXIO || process_gone("", &page->caller))
            return -EPIPE;
        /* Tika has given up on the page just as we left. Should it still come, it finds the text. */
        if (clock_now_ms() >= until_ms) {
            rename(path, page->fifo);
            return 0;
        }
        clock_sleep_ms(READER_POLL_MS);
    }
    signal(SIGPIPE, SIG_IGN);
    fcntl(fifo, F_SETFL, 0);
    return file_write_fd(fifo, result.data, result.length);
}

/* Tika takes a missing result for an empty page, so a link to a directory takes the FIFO's place: it exists, and Java
 * refuses to open it. A thread that waits at the FIFO looks the name up again after any signal, and the JVM handles
 * SIGPIPE by doing nothing. Tika removes the result once it has tried it. */
int page_fail_late(const Page *page) {
    AUTO_FREE char *link = str_format("%s.failed", page->fifo);
    if (symlink(".", link) < 0 || rename(link, page->fifo) < 0)
        return -errno;
    uint64_t until_ms = clock_now_ms() + FAILURE_WAIT_MS;
    while (access(page->fifo, F_OK) == 0) {
        if (clock_now_ms() >= until_ms || process_signal_threads(&page->caller, SIGPIPE) < 0)
            return -EPIPE;
        clock_sleep_ms(INTERRUPT_GAP_MS);
    }
    return 0;
}
