/* Fits exec to the command that the user already has: its version, its config, and the -c that Tika 4 needs. */
#pragma once

#include "tika/setup.h"

/* Completes the set-up from the command, and changes the command's words so that Tika starts from `output_dir`. Where
 * it cannot be sure of that, it changes none, and says why in setup->doubt. Returns whether parent.args is now among
 * them. */
bool wiring_prepare(Setup *setup, const char *output_dir, Strings *words);

/* Fills *moved with words that have Tika listen at `address`, on loopback. Returns false if none can be found. */
bool wiring_move(const Setup *setup, const Address *address, const Strings *words, Strings *moved);
