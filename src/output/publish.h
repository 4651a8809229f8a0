/* The set of files that Tika starts from. */
#pragma once

#include "output/directory.h"
#include "output/render.h"

/* The argfiles seen in the directory or written to it. They are made again if it is wiped, as a running parent cannot
 * start a fork without its own. */
typedef Strings Argfiles;

/* Adds every file but plan.json to the batch, each after those that it names. */
void publish_add_files(Batch *batch, const Directory *directory, Argfiles *argfiles, const Request *request,
                       const Rendering *rendering);

/* Whether a complete set is in the directory. */
int publish_check(const char *path, Error *error);
