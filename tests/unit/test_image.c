#include "unit.h"

#include <string.h>
#include <sys/mman.h>

#include "ocr/image.h"
#include "ocr/turns.h"

enum { A4_WIDTH = 4960, A4_HEIGHT = 7016 }; /* at 600 dpi */
enum { WHITE_IS_ZERO = 0, BLACK_IS_ZERO = 1, RGB = 2 };

typedef struct {
    uint8_t bytes[512];
    size_t length;
    bool is_little_endian;
} Header;

static void add_bytes(Header *header, const char *bytes, size_t length) {
    memcpy(header->bytes + header->length, bytes, length);
    header->length += length;
}

static void add(Header *header, uint64_t number, size_t size) {
    for (size_t i = 0; i < size; i++)
        header->bytes[header->length++] = (uint8_t)(number >> 8 * (header->is_little_endian ? i : size - 1 - i));
}

static void add_tag(Header *header, uint64_t tag, uint64_t value, size_t size) {
    add(header, tag, 2);
    add(header, size == 2 ? 3 : 4, 2);
    add(header, 1, 4);
    add(header, value, size);
    add(header, 0, 4 - size);
}

/* Its last page is A4, and any others are thumbnails. */
static Header tiff(bool is_little_endian, uint64_t colours, uint64_t bits, int pages) {
    Header header = {.is_little_endian = is_little_endian};
    add_bytes(&header, is_little_endian ? "II*\0" : "MM\0*", 4);
    for (int left = pages; left > 0; left--) {
        add(&header, header.length + 4, 4);
        add(&header, 4, 2);
        add_tag(&header, 256, left > 1 ? 100 : A4_WIDTH, 2);
        add_tag(&header, 257, left > 1 ? 100 : A4_HEIGHT, 4);
        add_tag(&header, 258, bits, 2);
        add_tag(&header, 262, colours, 2);
    }
    add(&header, 0, 4);
    return header;
}

static Header png(uint64_t colour_type, uint64_t bits) {
    Header header = {0};
    add_bytes(&header, "\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 16);
    add(&header, A4_WIDTH, 4);
    add(&header, A4_HEIGHT, 4);
    add(&header, bits, 1);
    add(&header, colour_type, 1);
    add_bytes(&header, "\0\0\0CRC.\0\0\0\1IDAT", 15);
    return header;
}

static Header jpeg_2000(uint64_t components) {
    Header header = {0};
    add_bytes(&header, "\0\0\0\fjP  \r\n\x87\n\0\0\0\x1ejp2h\0\0\0\x16ihdr", 28);
    add(&header, A4_HEIGHT, 4);
    add(&header, A4_WIDTH, 4);
    add(&header, components, 2);
    return header;
}

static uint64_t image_bytes_of(const Header *header) {
    AUTO_CLOSE int fd = memfd_create("image", 0);
    assert_int_equal(write(fd, header->bytes, header->length), header->length);
    AUTO_FREE char *path = str_format("/proc/self/fd/%d", fd);
    return image_ocr_bytes(path);
}

static void the_expectation_is_up_to_a_tenth_above_what_tesseract_5_was_measured_to_take(UNUSED void **state) {
    const struct {
        Header header;
        uint64_t peak_mib;
    } pages[] = {
        {png(RGB, 8), 419},
        {png(0, 8), 186},
        {png(0, 1), 95},
        {tiff(true, RGB, 8, 1), 419},
        {tiff(false, RGB, 8, 1), 419},
        {tiff(true, RGB, 8, 3), 555},
        {tiff(false, BLACK_IS_ZERO, 8, 1), 186},
        {tiff(true, WHITE_IS_ZERO, 1, 1), 95},
        {jpeg_2000(3), 575},
    };
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        TurnRequest request = {.image_bytes = image_bytes_of(&pages[i].header)};
        assert_in_range(experience_expects(&(Experience){0}, &request) / MIB, pages[i].peak_mib,
                        pages[i].peak_mib * 11 / 10);
    }
}

static void pages_that_form_a_loop_are_read_to_an_end(UNUSED void **state) {
    Header header = tiff(true, RGB, 8, 2);
    uint64_t bytes = image_bytes_of(&header);
    header.length -= 4;
    add(&header, 8, 4);
    assert_int_equal(image_bytes_of(&header), bytes);
}

static void a_header_that_is_cut_or_damaged_anywhere_gives_a_bounded_size(UNUSED void **state) {
    const Header headers[] = {tiff(true, RGB, 8, 2), tiff(false, RGB, 8, 2), png(0, 1), jpeg_2000(3)};
    for (const Header *sound = headers; sound < headers + COUNT_OF(headers); sound++) {
        for (size_t at = 0; at < sound->length; at++) {
            Header header = *sound;
            memset(header.bytes + at, 0xff, 8);
            assert_true(image_bytes_of(&header) <= 16 * MAX_BYTES);
            header.length = at;
            assert_true(image_bytes_of(&header) <= image_bytes_of(sound));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_expectation_is_up_to_a_tenth_above_what_tesseract_5_was_measured_to_take),
        cmocka_unit_test(pages_that_form_a_loop_are_read_to_an_end),
        cmocka_unit_test(a_header_that_is_cut_or_damaged_anywhere_gives_a_bounded_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
