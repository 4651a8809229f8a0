#include "tika/config_load.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/quantity.h"

static int read_config(const char *path, Text *text, struct stat *file, Error *error) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    int r = fd < 0 || fstat(fd, file) < 0 ? -errno : file_read_fd(fd, MAX_CONFIG_BYTES, text);
    if (r == -EFBIG)
        return error_input(error, "it is larger than the limit of %s", label_mib(MAX_CONFIG_BYTES).text);
    if (r < 0)
        return error_input(error, "%s", strerror(-r));
    return 0;
}

static int load(const ConfigSource *source, TikaConfig *config, Error *error) {
    AUTO(text_free) Text text = {0};
    int r = source->path ? read_config(source->path, &text, &config->file, error) : 0;
    if (r < 0)
        return r;

    config->workload.pools = 1;
    if (!TIKAS[source->version].has_json_config) {
        config->workload.mode = MODE_WATCHDOG;
        return source->path ? config_read_xml(&text, source->env, config, error) : 0;
    }
    if (!source->path)
        text_add(&text, "{\"server\": {}}");
    return config_read_json(&text, source, config, error);
}

int config_load(const ConfigSource *source, TikaConfig *config, Error *error) {
    int r = load(source, config, error);
    malloc_trim(0); /* the parsed config took many times the size of its text */
    if (r < 0) {
        config_free(config);
        return error_context(error, r, "%s", source->path);
    }
    if (source->override)
        config_discard_sizes(config);
    return 0;
}
