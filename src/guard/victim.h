/* Which process to end: a pure function of the sampler's last look. */
#pragma once

#include "guard/kill.h"

/* The first there is of: an orphan; an idle fork above its share; the largest tesseract that will be run again; the
 * fork that is furthest above its share. NULL when ending any would not help. Never another child alone, as Tika would
 * answer 200 without its text. */
const Member *victim_choose(const Sampler *sampler, const GuardConfig *config);

/* What a member holds with the processes that would go with it. */
uint64_t victim_bytes(const Tree *tree, const Member *member);

/* Whether it is a fork that is known to have no request. */
bool victim_is_idle(const Sampler *sampler, const GuardConfig *config, const Member *member);
