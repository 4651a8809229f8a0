/* What the libFuzzer targets share. Each checks what its parser promises, beside what the sanitizers check. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void must(bool holds) {
    if (!holds)
        abort();
}

/* A new string of exactly the input's size, so that ASan sees a read past its end. */
static inline char *input_string(const uint8_t *data, size_t size) {
    return strndup(size ? (const char *)data : "", size);
}
