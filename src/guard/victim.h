/* Which process to end: a pure function of a sample. */
#pragma once

#include "live/tree.h"

typedef struct {
    Member member;
    bool idle;
    bool spared;          /* it must not be ended, whatever it holds */
    uint64_t bytes;       /* its own, without its children's */
    uint64_t share_bytes; /* for a fork: what it may hold with its children */
} Candidate;

typedef struct {
    const Candidate *candidates;
    size_t count;
    bool patient; /* no request may be lost yet */
} Sample;

/* An idle fork above its share, or else the fork that is furthest above it. NULL when there is none. */
const Candidate *victim_choose(const Sample *sample);
