/* Every number that a plan rests on. docs/benchmarks.md has the measurements behind the memory figures. */
#pragma once

#include "base/units.h"

/* Tika's own CPU rule: a fork needs a core to parse and one for GC, JIT and its socket, and a starved parent shows as
 * tail latency. */
#define PARENT_CORES 2
#define MIN_FORK_CORES 2

/* With no CPU limit, four forks of two and the parent: the most that Tika starts by default. */
#define UNLIMITED_MILLICORES UINT64_C(10000)

/* With no memory limit and no guard, the other half of the machine stays with whatever else runs there. */
#define UNLIMITED_MEMORY_PERCENT 50

/* With no memory limit, a machine that has this much to spare is not running short, however large it is. */
#define MACHINE_MARGIN_BYTES (1 * GIB)

/* With no memory limit, the first limit to try, where the machine has that much. */
#define FIRST_LIMIT_BYTES (2 * GIB)

/* Tika warns when the heaps pass this share. The rest also feeds the page cache, which parsing leans on. */
#define HEAP_SHARE_PERCENT 75

/* Under this, ordinary documents fail and each fork logs a warning. */
#define HEAP_FLOOR_BYTES (256 * MIB)

/* Single PDFs take hundreds of MiB, and Tika's cache a quarter of the heap. */
#define SMALL_HEAP_BYTES (512 * MIB)

/* From Tika 4.1, a fork's cache may take this part of its heap. */
#define CACHE_HEAP_DIVISOR 4

/* Where even the floor is most of the limit, a fork gets what Tika gives a single one. */
#define TINY_LIMIT_HEAP_PERCENT 60

/* The smallest heap that is ever written, so that the JVM at least starts. */
#define SMALLEST_HEAP_BYTES (16 * MIB)

/* Under the guard a fork can take far more than is assured to it, so one more fork is worth having at this much. */
#define LEAST_ASSURED_HEAP_BYTES (64 * MIB)

/* Under this a JVM that is left alone takes the Serial collector, and its garbage matters most. */
#define SMALL_CONTAINER_BYTES (1792 * MIB)

/* A few forks are worth having at 1 GiB each. More are only worth it at the 2 GiB that Tika recommends. */
#define FEW_CLIENTS 4
#define MIN_HEAP_FEW_BYTES (1 * GIB)
#define MIN_HEAP_MANY_BYTES (2 * GIB)

/* From 32 GiB a JVM loses compressed pointers, and holds less than before. */
#define MAX_HEAP_BYTES (31 * GIB)

/* What a JVM holds beyond a full heap: code, class metadata, stacks and the collector's tables. This is at least 15%
 * above the worst measured, for forks and the parent alike. */
#define JVM_OVERHEAD_BYTES (224 * MIB)
#define JVM_OVERHEAD_PERCENT 5

/* This much class metadata is in that overhead already. */
#define USUAL_METASPACE_BYTES (96 * MIB)

/* The parent holds each client's request and result. Coarse steps keep the number of shapes small. */
#define PARENT_HEAP_BYTES (1 * GIB)
#define PARENT_HEAP_PER_EXTRA_CLIENT_BYTES (128 * MIB)
#define PARENT_HEAP_MIN_BYTES (128 * MIB)
#define PARENT_HEAP_STEP_BYTES (64 * MIB)
#define PARENT_HEAP_LIMIT_DIVISOR 5

/* Tika 3's watchdog inherits the child's -Xmx but is idle. These are twice what it was seen to hold in all, for the
 * garbage of a long life. */
#define WATCHDOG_HEAP_BYTES (64 * MIB)
#define WATCHDOG_OVERHEAD_BYTES (96 * MIB)

/* One tesseract on a colour A4 page at 300 dpi, and 70% more for denser pages. */
#define OCR_BYTES (256 * MIB)

/* Of the limit, for each client of a shared fork: an ordinary document's heap and a tesseract, rounded down so that
 * 1000Mi has two clients. */
#define SHARING_CLIENT_BYTES (500 * MIB)

/* The gate with a thousand requests waiting. tests/bench/gate_cost.py measures it. */
#define GATE_BYTES (16 * MIB)

/* For the kernel's share, the page cache in use and whatever a measurement missed. */
#define RESERVE_PPM 50000
