/* What an image costs tesseract, from its header. Only the stand-in reads one, with Tika's own rights. */
#pragma once

#include <stdint.h>

/* The memory that tesseract takes for the pixels, which for a TIFF are those of its largest page. 0 for a header that
 * is damaged, or of another format than TIFF, JPEG 2000, JPEG, PNG, BMP, GIF or PNM. */
uint64_t image_ocr_bytes(const char *path);
