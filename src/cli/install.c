#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/http.h"
#include "cli/command.h"

#define MAX_PROGRAM_BYTES (64 * MIB)

int command_install(const Settings *settings, Error *error) {
    Text program = {0};
    int r = file_read_at(AT_FDCWD, "/proc/self/exe", MAX_PROGRAM_BYTES, &program);
    if (r < 0)
        return error_system(error, r, "cannot read /proc/self/exe");
    AUTO(batch_free) Batch batch = {0};
    batch_add(&batch, http_available() ? "tika-sizer" : "tika-sizer-static", program, (Access){.mode = 0755});

    AUTO(directory_close) Directory directory = {settings->operands[0], -1};
    r = directory_claim(&directory, error);
    if (r == 0)
        r = directory_write(&directory, &batch, error);
    if (r < 0)
        return r;
    return settings->operands[1] ? become(settings->operands + 2) : STATUS_DONE;
}
