/* Bytes on their way through the gate: a few in memory, and the rest in a file that has no name. */
#pragma once

#include "base/text.h"
#include "base/units.h"

/* Of all spools together. */
#define STORE_MEMORY_BYTES (4 * MIB)
#define STORE_FILE_BYTES (16 * GIB)

/* One that is larger passes straight through. It is Tika 4's own limit for an upload. */
#define SPOOL_MAX_BYTES GIB

/* What all spools share. */
typedef struct {
    const char *directory;
    uint64_t tmpfs_bytes; /* the most for files, where they are memory */
    uint64_t memory_bytes;
    uint64_t file_bytes;
    uint64_t file_limit_bytes; /* as last worked out */
    uint64_t measured_ms;
} Store;

/* Its content is the file's, and then what is in memory. */
typedef struct {
    int fd; /* 0 while it has no file */
    uint64_t file_bytes;
    Text memory;
    uint64_t sent_bytes;
    bool is_full;  /* nothing more may be added until all of it has been sent, and dropped */
    bool has_gaps; /* some has been dropped */
} Spool;

/* Always takes the bytes, but may be full afterwards. */
void spool_add(Store *store, Spool *spool, const Text *bytes);

/* Sends what it can. Returns how much, or a negative errno, which is -EAGAIN if the socket takes nothing now. */
int64_t spool_send(Spool *spool, int socket);

/* Copies some of the content from an offset on. Returns how much, which is 0 at the end and after an error. */
size_t spool_read(const Spool *spool, uint64_t offset, char *buffer, size_t size);

/* Makes room by forgetting the content. */
void spool_drop(Store *store, Spool *spool);
void spool_free(Store *store, Spool *spool);

static inline uint64_t spool_unsent_bytes(const Spool *spool) {
    return spool->file_bytes + spool->memory.length - spool->sent_bytes;
}

/* Whether the next bytes are likely to find no room. */
static inline bool store_is_full(const Store *store) {
    return store->memory_bytes >= STORE_MEMORY_BYTES && store->file_bytes + MIB >= store->file_limit_bytes;
}
