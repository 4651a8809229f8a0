/* The socket in the output directory at which the guard's owner answers. It sends one JSON object and hangs up. */
#pragma once

#include <jansson.h>

#include "output/directory.h"

#define SOCKET_NAME ".guard"

/* Returns a listener, in place of any that an earlier owner left. The caller holds the directory's lock. */
int socket_listen(const Directory *directory);

/* Whether the socket's name is still in the directory. */
bool socket_present(const Directory *directory);

/* Answers some of those who wait, and waits for none of them. */
void socket_answer(int listener, json_t *answer);

/* The owner's answer, as a new object. NULL if there is no owner, or it does not answer in time. */
json_t *socket_ask(const char *directory_path);
