/* What the machine offers, whatever the limits say. A file that is not there bounds nothing. */
#pragma once

#include "limits/reading.h"

/* The node's CPUs and memory, as capacity. */
void machine_read(const Probe *probe, Reading *reading);

/* The CPUs on which a process may run, as capacity. */
void machine_read_affinity(const char *proc_dir, Source source, Reading *reading);
