#include "guard/leftovers.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"

enum { MAX_DEPTH = 8 };

static void note(Kill *kill, const char *path) {
    size_t used = strlen(kill->leftovers);
    if (*path == '/' && !strchr(path, '\n') && used + strlen(path) + 1 < sizeof kill->leftovers)
        snprintf(kill->leftovers + used, sizeof kill->leftovers - used, "%s\n", path);
}

/* Tika 4 makes a directory for each fork, and names it last. */
static void note_own_directory(const Java *fork, Kill *kill) {
    const char *directory = "";
    for (size_t i = 0; i < fork->jvm_args.count; i++)
        directory = str_after(fork->jvm_args.items[i], "-Djava.io.tmpdir=") ?: directory;
    if (str_after(path_name(directory), "pipes-server-") || str_after(path_name(directory), "pipes-shared-server-"))
        note(kill, directory);
}

/* Tika 3's server shares its temp directory, so only the spool files that it has open are known to be its own. */
static void note_open_spool_files(const char *root, pid_t pid, Kill *kill) {
    AUTO(strings_free) Strings descriptors = process_list(root, pid, "fd");
    for (size_t i = 0; i < descriptors.count; i++) {
        AUTO_FREE char *link = str_format("%s/proc/%d/fd/%s", root, pid, descriptors.items[i]);
        char path[PATH_MAX] = "";
        const char *serial =
            readlink(link, path, sizeof path - 1) > 0 ? str_after(path_name(path), "apache-tika-") : NULL;
        if (serial && strspn(serial, "0123456789") > 8)
            note(kill, path);
    }
}

void leftovers_note(const char *root, Kill *kill) {
    AUTO(java_free) Java fork = {0};
    if (kill->victim.part != PART_FORK || java_read(root, &kill->victim.process, &fork) < 0)
        return;
    if (fork.role == ROLE_FORK)
        note_own_directory(&fork, kill);
    else
        note_open_spool_files(root, fork.process.pid, kill);
}

/* Removes a file, or all the files below a directory, and follows no link. Tika removes the directories. */
static void remove_files(int parent_fd, const char *name, unsigned depth) { /* NOLINT(misc-no-recursion) */
    if (unlinkat(parent_fd, name, 0) == 0 || depth > MAX_DEPTH)
        return;
    int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    for (struct dirent *entry = NULL; directory && (entry = readdir(directory));)
        if (!str_equal(entry->d_name, ".") && !str_equal(entry->d_name, ".."))
            remove_files(fd, entry->d_name, depth + 1);
    if (directory)
        closedir(directory);
}

void leftovers_remove(const char *root, const Kill *kill) {
    AUTO_FREE char *parent = process_dir(root, kill->victim.parent_pid);
    AUTO_FREE char *paths = str_format("%s", kill->leftovers);
    struct stat tika;
    struct stat file;
    for (char *rest = paths, *path = NULL; (path = strsep(&rest, "\n")) && *path;) {
        AUTO_FREE char *reached = str_format("%s/root%s", parent, path);
        if (stat(parent, &tika) == 0 && lstat(reached, &file) == 0 && file.st_uid == tika.st_uid)
            remove_files(AT_FDCWD, reached, 0);
    }
}
