/* The guard looks far more often than its owner, so it keeps the peaks. */
#pragma once

#include "guard/link.h"

/* Raises the peaks by a tree that has just been weighed. Returns whether that is worth telling. */
bool peaks_raise(Peaks *peaks, const Tree *tree, uint64_t used_bytes);

/* Drops the forks that have ended, once they have been told. */
void peaks_prune(Peaks *peaks, const Tree *tree);
