#include "base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/units.h"

#define SMALL_FILE_BYTES (256 * KIB)
enum { MAX_DEPTH = 8 };

int file_read_fd(int fd, size_t max_bytes, Text *content) {
    AUTO(text_free) Text text = {0};
    char buffer[4096];
    ssize_t got = 0;
    do {
        got = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer));
        if (got < 0)
            return -errno;
        if (text.length + (size_t)got > max_bytes)
            return -EFBIG;
        text_append(&text, buffer, (size_t)got);
    } while (got > 0);
    text_free(content);
    *content = text;
    text = (Text){0};
    return 0;
}

int file_read_at(int dir_fd, const char *path, size_t max_bytes, Text *content) {
    AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? -errno : file_read_fd(fd, max_bytes, content);
}

int file_read_small(const char *directory, const char *name, Text *content) {
    AUTO_FREE char *path = str_format("%s/%s", directory, name);
    return file_read_at(AT_FDCWD, path, SMALL_FILE_BYTES, content);
}

int file_write_fd(int fd, const char *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes + done, length - done));
        if (written < 0)
            return -errno;
        done += (size_t)written;
    }
    return 0;
}

void descriptors_close_all_but(const int *kept, size_t count) {
    int last = STDERR_FILENO;
    for (size_t i = 0; i < count; i++)
        last = kept[i] > last ? kept[i] : last;
    for (int fd = STDERR_FILENO + 1; fd < last; fd++) {
        bool is_kept = false;
        for (size_t i = 0; i < count; i++)
            is_kept |= kept[i] == fd;
        if (!is_kept)
            close(fd);
    }
    closefrom(last + 1);
}

int epoll_add(int events, int fd) {
    return epoll_ctl(events, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) < 0 ? -errno : 0;
}

bool file_exists(const char *directory, const char *name) {
    AUTO_FREE char *path = str_format("%s/%s", directory, name);
    return access(path, F_OK) == 0;
}

bool file_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

int directory_create(const char *path) {
    AUTO_FREE char *partial = str_format("%s/", path);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(partial, F_OK) < 0 && (mkdir(partial, 0755) < 0 || chmod(partial, 0755) < 0) && errno != EEXIST)
            return -errno;
        *slash = '/';
    }
    return 0;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_directory(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? str_format("%.*s", (int)(slash - path), path) : str_format(".");
}

char *path_absolute(const char *path) {
    AUTO_FREE char *working_dir = *path == '/' ? NULL : getcwd(NULL, 0);
    if (*path != '/' && !working_dir)
        return NULL;
    AUTO_FREE char *whole = str_format("%s/%s", working_dir ?: "", path);
    Text absolute = {0};
    for (char *rest = whole, *part = NULL; (part = strsep(&rest, "/"));)
        if (*part && !str_equal(part, "."))
            text_add(&absolute, "/%s", part);
    return absolute.data ?: str_format("/");
}

const char *line_value(const char *content, const char *key) {
    for (const char *line = content; *line; line += strspn(line, "\n")) {
        const char *value = str_after(line, key);
        if (value)
            return value + strspn(value, " \t");
        line += strcspn(line, "\n");
    }
    return NULL;
}

uint64_t line_number(const char *content, const char *key, uint64_t fallback) {
    const char *value = line_value(content, key);
    return value && isdigit((unsigned char)*value) ? strtoull(value, NULL, 10) : fallback;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void remove_files(int parent_fd, const char *name, Removal removal, unsigned depth) {
    if (unlinkat(parent_fd, name, 0) == 0 || depth > MAX_DEPTH)
        return;
    int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    for (struct dirent *entry = NULL; directory && (entry = readdir(directory));)
        if (!str_equal(entry->d_name, ".") && !str_equal(entry->d_name, ".."))
            remove_files(fd, entry->d_name, removal, depth + 1);
    if (directory)
        closedir(directory);
    if (removal == WITH_DIRECTORIES)
        unlinkat(parent_fd, name, AT_REMOVEDIR);
}

void file_remove_all(const char *path, Removal removal) {
    remove_files(AT_FDCWD, path, removal, 0);
}
