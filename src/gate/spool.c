#include "gate/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/loop.h"

/* Up to this size, a spool is not worth a file. */
#define SMALL_BYTES (128 * KIB)

#define SEND_BYTES MIB

enum {
    MEASURE_MS = 100,
    DISK_DIVISOR = 4, /* Tika needs the same disk for its own copies, and for what it unpacks */
};

static void measure(Store *store) {
    uint64_t now_ms = clock_now_ms();
    if (store->measured_ms && now_ms < store->measured_ms + MEASURE_MS)
        return;
    struct statfs disk = {0};
    statfs(store->directory, &disk);
    uint64_t room_bytes = disk.f_bavail * (uint64_t)disk.f_bsize + store->file_bytes;
    store->file_limit_bytes =
        min_u64(room_bytes / DISK_DIVISOR, disk.f_type == TMPFS_MAGIC ? store->tmpfs_bytes : STORE_FILE_BYTES);
    store->measured_ms = now_ms;
}

/* Not O_TMPFILE, which a container's overlay has only from Linux 6.10. The name goes before any content comes. */
static int open_unnamed(const char *directory) {
    AUTO_FREE char *path = str_format("%s/tika-gate.XXXXXX", directory);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0 && unlink(path) < 0)
        close_fd(&fd);
    return fd;
}

static void free_memory(Store *store, Spool *spool) {
    store->memory_bytes -= spool->memory.capacity;
    text_free(&spool->memory);
}

static bool write_to_file(Store *store, Spool *spool, const Text *bytes) {
    measure(store);
    uint64_t length = spool->memory.length + bytes->length;
    if (store->file_bytes + length > store->file_limit_bytes || spool->file_bytes + length > SPOOL_MAX_BYTES)
        return false;
    int fd = spool->fd ?: open_unnamed(store->directory);
    spool->fd = fd < 0 ? 0 : fd;
    if (fd < 0 || lseek(fd, (off_t)spool->file_bytes, SEEK_SET) < 0 ||
        file_write_fd(fd, spool->memory.data, spool->memory.length) < 0 ||
        file_write_fd(fd, bytes->data, bytes->length) < 0) {
        store->file_limit_bytes = 0; /* until the next measure */
        return false;
    }
    free_memory(store, spool);
    spool->file_bytes += length;
    store->file_bytes += length;
    return true;
}

void spool_add(Store *store, Spool *spool, const Text *bytes) {
    if (bytes->length == 0)
        return;
    uint64_t length = spool->memory.length + bytes->length;
    bool has_room = store->memory_bytes + length <= STORE_MEMORY_BYTES;
    bool is_small = has_room && !spool->file_bytes && length <= SMALL_BYTES;
    if (!is_small && !spool->has_gaps && write_to_file(store, spool, bytes))
        return;
    store->memory_bytes -= spool->memory.capacity;
    text_append(&spool->memory, bytes->data, bytes->length);
    store->memory_bytes += spool->memory.capacity;
    spool->is_full = !has_room || spool->has_gaps;
}

int64_t spool_send(Spool *spool, int socket) {
    uint64_t in_file_bytes = excess_u64(spool->file_bytes, spool->sent_bytes);
    ssize_t sent = in_file_bytes ? sendfile(socket, spool->fd, &(off_t){(off_t)spool->sent_bytes},
                                            min_u64(in_file_bytes, SEND_BYTES))
                                 : send(socket, spool->memory.data + (spool->sent_bytes - spool->file_bytes),
                                        spool_unsent_bytes(spool), MSG_NOSIGNAL);
    if (sent <= 0)
        return sent < 0 ? -errno : -EIO;
    spool->sent_bytes += (uint64_t)sent;
    return sent;
}

size_t spool_read(const Spool *spool, uint64_t offset, char *buffer, size_t size) {
    if (offset < spool->file_bytes) {
        ssize_t length = pread(spool->fd, buffer, min_u64(size, spool->file_bytes - offset), (off_t)offset);
        return length < 0 ? 0 : (size_t)length;
    }
    size_t length = min_u64(size, spool->file_bytes + spool->memory.length - offset);
    memcpy(buffer, text_str(&spool->memory) + (offset - spool->file_bytes), length);
    return length;
}

void spool_free(Store *store, Spool *spool) {
    free_memory(store, spool);
    if (spool->fd)
        close(spool->fd);
    store->file_bytes -= spool->file_bytes;
    *spool = (Spool){0};
}

void spool_drop(Store *store, Spool *spool) {
    spool_free(store, spool);
    spool->has_gaps = true;
}
