/* The Tika server in this container, as health and drain find it. */
#pragma once

#include "live/tree.h"
#include "sizer/settings.h"

typedef struct {
    Process parent; /* all zeros unless one Tika can be seen */
    Tree tree;
    uint16_t port; /* from --tika-port, or else from its command line, or else Tika's default */
} LocalTika;

LocalTika local_tika_find(const Settings *settings);
void local_tika_free(LocalTika *tika);
