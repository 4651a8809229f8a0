/* What the guard does above the trip line: it takes a sample of the tree, and ends the victim. */
#pragma once

#include "guard/link.h"
#include "live/activity.h"

typedef struct {
    Activity forks[MAX_WATCHED_FORKS];
    size_t count;
    uint64_t taken_ms;
} Activities;

/* Idleness takes time to tell, and above the trip line there is none. So it is watched beforehand. */
typedef struct {
    Activities older;
    Activities newer;
} Idleness;

/* Call at each look. It samples only the forks above their share. */
void idleness_watch(Idleness *idleness, const char *root, const Order *order, const Tree *tree, uint64_t now_ms);

/* Ends one victim with all below it, marks them in the tree, and fills *kill. -ESRCH when there is none to end, and
 * -EAGAIN when the one chosen could not be ended and another may be. */
int strike(const char *root, const Order *order, const Idleness *idleness, Tree *tree, Kill *kill);
