#pragma once

#include "tika/config.h"

/* Takes the one fact that matters out of a Tika 3 config: the server's <forkedJvmArgs>. Blanks the text's comments. The
 * rest of the XML is neither read nor checked. */
int config_read_xml(char *text, const ProcessEnv *env, TikaConfig *config, Error *error);
