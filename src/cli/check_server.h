/* Asks a running Tika server about itself. A failure becomes the finding tika-unreachable. */
#pragma once

#include "cli/check_metrics.h"
#include "tika/version.h"

/* Returns whether the server at `url` told its version. */
bool server_version(const char *url, TikaVersion *version, Findings *findings);

/* Returns whether `url` gave metrics. */
bool server_metrics(const char *url, Metrics *metrics, Findings *findings);
