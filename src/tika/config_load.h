/* Reads the config's file with the reader that its version of Tika needs. */
#pragma once

#include "tika/config.h"

/* Fills *config, which must be empty, or leaves it so. */
int config_load(const ConfigSource *source, TikaConfig *config, Error *error);
