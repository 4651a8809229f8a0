/* Whole files and their paths. These return a negative errno and leave the wording to the caller. */
#pragma once

#include <sys/stat.h>

#include "base/text.h"

/* Replaces *content with all that is left in fd. -EFBIG as soon as that passes max_bytes. */
int file_read_fd(int fd, size_t max_bytes, Text *content);

/* The same for a path below dir_fd. It never waits, so a FIFO in a file's place cannot hang the daemon. */
int file_read_at(int dir_fd, const char *path, size_t max_bytes, Text *content);

/* The same for a small file, such as the kernel's, named `name` in `directory`. */
int file_read_small(const char *directory, const char *name, Text *content);

int file_write_fd(int fd, const char *bytes, size_t length);

/* Closes every descriptor but the three standard ones and these, which may be negative. */
void descriptors_close_all_but(const int *kept, size_t count);

/* Adds a descriptor to an epoll set, for reading. */
int epoll_add(int events, int fd);

bool file_exists(const char *directory, const char *name);

bool file_same(const struct stat *a, const struct stat *b);

/* Creates a directory and its missing parents, open to every reader whatever the umask. */
int directory_create(const char *path);

/* Removes a file, or all that is below a directory, and follows no link. */
typedef enum { KEEP_DIRECTORIES, WITH_DIRECTORIES } Removal;
void file_remove_all(const char *path, Removal removal);

/* What follows the last slash. */
const char *path_name(const char *path);

/* A new string with what comes before the last slash, or ".". */
char *path_directory(const char *path);

/* A new string with the path from the root, without any "." or spare slash. Links stay, and so does "..". NULL, with
 * errno set, if it takes the working directory and that cannot be told. */
char *path_absolute(const char *path);

/* What follows `key` and blanks on the first line that starts with it, or NULL. It runs to the content's end. */
const char *line_value(const char *content, const char *key);

/* The number at the start of line_value(), or `fallback`. */
uint64_t line_number(const char *content, const char *key, uint64_t fallback);
