#include "limits/merge.h"

#include "base/units.h"

static void update_last_limits(const Readings *readings, LastLimits *last) {
    if (readings->enforced.answered) {
        *last = (LastLimits){readings->enforced, true};
    } else if (!last->enforced) {
        /* Any announced shrink may have been applied, and nothing can show that a later growth was. */
        if (!last->reading.answered)
            last->reading = reading_empty();
        reading_merge(&last->reading, &readings->announced);
    }
}

static uint64_t pending_growth(const Readings *readings, const LastLimits *last, Resource resource) {
    uint64_t standing = last->reading.limit[resource].amount;
    uint64_t announced = readings->announced.limit[resource].amount;
    if (announced == UNLIMITED && !last->enforced)
        announced = readings->announced.doubtful[resource].amount;
    /* The kernel rounds a memory limit down to whole pages. */
    uint64_t slack = resource == MEMORY ? MIB : 0;
    return announced != UNLIMITED && announced > standing && announced - standing > slack ? announced : 0;
}

static Limit merge_resource(const Readings *readings, const LastLimits *last, Resource resource) {
    const Bound *doubtful = &readings->announced.doubtful[resource];
    Limit limit = {
        .usable = last->reading.limit[resource],
        .pending = pending_growth(readings, last, resource),
        .shared = readings->announced.shared[resource],
    };
    bound_merge(&limit.usable, &readings->announced.limit[resource]);

    if (limit.usable.amount != UNLIMITED) {
        limit.state = LIMIT_SET;
        bound_merge(&limit.usable, doubtful); /* whichever it is, Tika can have no more */
    } else if (doubtful->amount != UNLIMITED && !last->enforced && !readings->absence_certain) {
        limit.state = LIMIT_UNCONFIRMED;
        limit.reported = doubtful->amount;
    }
    bound_merge(&limit.usable, &readings->machine.capacity[resource]);
    bound_merge(&limit.usable, &last->reading.capacity[resource]);
    return limit;
}

Limits limits_merge(const Readings *readings, LastLimits *last) {
    update_last_limits(readings, last);
    Limits limits = {.request_millicores = readings->announced.request_millicores};
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        limits.of[resource] = merge_resource(readings, last, resource);
    return limits;
}
