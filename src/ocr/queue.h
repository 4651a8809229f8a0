/* The daemon's side of the OCR queue: the socket, and a ticket for each stand-in that is connected. It never waits. */
#pragma once

#include "files/directory.h"
#include "guard/sampler.h"
#include "ocr/turns.h"

typedef struct {
    uint64_t running;
    uint64_t waiting;
    uint64_t waited_ms;
    uint64_t reruns;
    uint64_t timeouts;
    uint64_t timed_out_ms;     /* of the last page that Tika gave up on */
    uint64_t timed_out_age_ms; /* how long that had taken by then */
} OcrCounts;

typedef struct {
    int listener;        /* a negative errno while there is none */
    int events;          /* readable when the listener or a ticket is; negative until the queue first listens */
    uint64_t opens_ms;   /* when it gives its first turn */
    uint64_t timeout_ms; /* Tika's, for one page */
    Ticket *tickets;
    size_t count;
    Experience experience;
    OcrCounts counts;
} Queue;

#define QUEUE_CLOSED ((Queue){.listener = -1, .events = -1})

/* Listens in the directory, unless it does already. */
void queue_listen(Queue *queue, const Directory *directory);
void queue_close(Queue *queue);

/* Takes what the stand-ins have said, and what a sample of this moment shows of their tesseracts. */
void queue_take_news(Queue *queue, const char *root, const Sample *sample);

/* Gives every turn that can be given, and returns why the next is not given. A page that has no room starts only if
 * `may_exceed_budget`, and no other runs. */
Admission queue_give_turns(Queue *queue, Capacity capacity, bool may_exceed_budget);
