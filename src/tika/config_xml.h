#pragma once

#include "tika/config.h"

/* Takes the facts out of a Tika 3 config: the server's <forkedJvmArgs>, <port> and <noFork>, and whether it runs OCR.
 */
int config_read_xml(const Text *text, const ProcessEnv *env, TikaConfig *config, Error *error);
