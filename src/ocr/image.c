#include "ocr/image.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/units.h"

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_ONLY_BMP
#define STBI_ONLY_GIF
#define STBI_ONLY_PNM
#define STBI_NO_LINEAR
#define STBI_NO_SIMD
#define STBI_NO_FAILURE_STRINGS
#ifdef __clang_analyzer__
#undef STB_IMAGE_IMPLEMENTATION /* the library is not ours to lint */
#endif
#include <stb_image.h>

/* Measured with tesseract 5. It holds a second copy of the pixels while it decodes JPEG 2000, or a TIFF's next page. */
typedef struct {
    uint64_t alone;
    uint64_t with_copy;
} BytesPerPixel;

static const BytesPerPixel ONE_BIT = {.alone = 1, .with_copy = 2};
static const BytesPerPixel GREY = {.alone = 4, .with_copy = 5};
static const BytesPerPixel COLOUR = {.alone = 11, .with_copy = 16};

enum { HEAD_BYTES = 256, PNG_DEPTH_OFFSET = 24 };
enum { TIFF_WIDTH = 256, TIFF_HEIGHT = 257, TIFF_BITS = 258, TIFF_COLOURS = 262 };
enum { TIFF_SHORT = 3, TIFF_BLACK_IS_ZERO = 1, TIFF_ENTRY_BYTES = 12 };

/* Pages may form a loop. Tags are sorted, so those above come early. */
enum { TIFF_MOST_PAGES = 2000, TIFF_MOST_ENTRIES = 16 };

typedef struct {
    int fd;
    bool is_little_endian;
} Reader;

/* 0 past the end of the file. */
static uint64_t read_number(Reader file, uint64_t offset, size_t size) {
    uint8_t bytes[4] = {0};
    uint64_t number = 0;
    if (pread(file.fd, bytes, size, (off_t)offset) != (ssize_t)size)
        return 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[file.is_little_endian ? size - 1 - i : i];
    return number;
}

static uint64_t bytes_for(uint64_t width, uint64_t height, uint64_t bytes_per_pixel) {
    return min_u64(width * height, MAX_BYTES) * bytes_per_pixel;
}

static uint64_t read_tiff_tag(Reader file, uint64_t page, uint64_t tag) {
    uint64_t count = min_u64(read_number(file, page, 2), TIFF_MOST_ENTRIES);
    for (uint64_t entry = page + 2; entry < page + 2 + count * TIFF_ENTRY_BYTES; entry += TIFF_ENTRY_BYTES)
        if (read_number(file, entry, 2) == tag)
            return read_number(file, entry + 8, read_number(file, entry + 2, 2) == TIFF_SHORT ? 2 : 4);
    return 0;
}

static uint64_t tiff_bytes(Reader file) {
    uint64_t most_bytes = 0;
    uint64_t page = read_number(file, 4, 4);
    for (int number = 0; page && number < TIFF_MOST_PAGES; number++) {
        uint64_t next = read_number(file, page + 2 + read_number(file, page, 2) * TIFF_ENTRY_BYTES, 4);
        BytesPerPixel cost = read_tiff_tag(file, page, TIFF_COLOURS) > TIFF_BLACK_IS_ZERO ? COLOUR
                             : read_tiff_tag(file, page, TIFF_BITS) > 1                   ? GREY
                                                                                          : ONE_BIT;
        raise_to(&most_bytes, bytes_for(read_tiff_tag(file, page, TIFF_WIDTH), read_tiff_tag(file, page, TIFF_HEIGHT),
                                        number || next ? cost.with_copy : cost.alone));
        page = next;
    }
    return most_bytes;
}

/* Its "ihdr" box has the height, the width and the number of components. */
static uint64_t jpeg_2000_bytes(Reader file, const char *head) {
    const char *box = memmem(head, HEAD_BYTES, "ihdr", 4);
    if (!box)
        return 0;
    uint64_t at = (uint64_t)(box - head) + 4;
    BytesPerPixel cost = read_number(file, at + 8, 2) == 1 ? GREY : COLOUR;
    return bytes_for(read_number(file, at + 4, 4), read_number(file, at, 4), cost.with_copy);
}

uint64_t image_ocr_bytes(const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char head[HEAD_BYTES] = "";
    if (fd < 0 || read(fd, head, sizeof head) < 0)
        return 0;
    if (memcmp(head, "II*\0", 4) == 0 || memcmp(head, "MM\0*", 4) == 0)
        return tiff_bytes((Reader){.fd = fd, .is_little_endian = head[0] == 'I'});
    if (memcmp(head + 4, "jP  ", 4) == 0)
        return jpeg_2000_bytes((Reader){.fd = fd}, head);

    int width = 0;
    int height = 0;
    int channels = 0;
    if (!stbi_info(path, &width, &height, &channels))
        return 0;
    bool has_one_bit = memcmp(head + 1, "PNG", 3) == 0 && head[PNG_DEPTH_OFFSET] == 1;
    BytesPerPixel cost = channels > 1 ? COLOUR : has_one_bit ? ONE_BIT : GREY;
    /* A BMP that is stored from the top down has a negative height. */
    return bytes_for((uint64_t)llabs(width), (uint64_t)llabs(height), cost.alone);
}
