#pragma once

#include "tika/config.h"

/* Takes the facts out of a JSON config, reading its values as loosely as Tika does. Blanks the text's comments. */
int config_read_json(Text *text, const ConfigSource *source, TikaConfig *config, Error *error);
