#pragma once

#include "tika/config.h"

/* Takes the facts out of config->document, reading its values as loosely as Tika does. */
int config_read_json(const ConfigSource *source, TikaConfig *config, Error *error);
