/* The socket in the output directory at which the daemon answers. It sends one JSON object and hangs up. It takes no
 * input, and tells nothing of the config. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "base/text.h"

/* A document's name and its client's address are not for every user of the machine. */
Text status_text(json_t *status, bool with_documents);

/* Answers some of those who wait, and waits for none of them. Only our own user and root are told of documents. */
void socket_answer(int listener, json_t *status);

/* The answer, as a new object. NULL if no sizer is there, or it does not answer in time. */
json_t *socket_ask(const char *directory_path);

/* The process that listens there, or 0. */
pid_t socket_listener_pid(const char *directory_path);

typedef struct {
    bool guarding;
    bool elastic;
    bool gated;
} GuardStatus;

/* What that answer says of the guard. All false where there is none. */
GuardStatus socket_ask_guard(const char *directory_path);
