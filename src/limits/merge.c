#include "limits/merge.h"

#include "base/units.h"

Readings readings_empty(void) {
    Readings readings = {.machine = reading_empty(), .announced = reading_empty()};
    for (Enforcer enforcer = 0; enforcer < ENFORCER_COUNT; enforcer++)
        readings.enforced[enforcer] = reading_empty();
    return readings;
}

Reading enforced_together(const Reading enforced[ENFORCER_COUNT]) {
    Reading together = reading_empty();
    for (Enforcer enforcer = 0; enforcer < ENFORCER_COUNT; enforcer++)
        reading_merge(&together, &enforced[enforcer]);
    return together;
}

static bool tells(const Reading *reading, Resource resource) {
    return reading->answered && !reading->partial[resource];
}

static void remember(Reading *last, const Reading *now) {
    if (!now->answered)
        return;
    Reading before = *last;
    *last = *now;
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (before.answered && !tells(now, resource))
            bound_merge(&last->limit[resource], &before.limit[resource]);
}

static void remember_enforced(const Readings *readings, LastLimits *last) {
    for (Enforcer enforcer = 0; enforcer < ENFORCER_COUNT; enforcer++) {
        /* An earlier sizer with other options may have left it. It stands, and no source would ever renew it. */
        if (!readings->named[enforcer]) {
            reading_merge(&last->least_announced, &last->enforced[enforcer]);
            last->enforced[enforcer] = (Reading){0};
        }
        remember(&last->enforced[enforcer], &readings->enforced[enforcer]);
    }
    /* The pod's status only reports the container's cgroup, so that cgroup outdates it. */
    if (readings->enforced[ENFORCER_PROCESS].answered) {
        last->enforced[ENFORCER_POD_STATUS] = (Reading){0};
        remember(&last->enforced[ENFORCER_POD_STATUS], &readings->enforced[ENFORCER_POD_STATUS]);
    }
}

/* Only the source closest to Tika can confirm a growth, as the others may show an ancestor, or lag. */
static bool confirmed(const Readings *readings, Resource resource) {
    Enforcer closest = ENFORCER_PROCESS;
    while (closest > 0 && !readings->named[closest])
        closest--;
    return tells(&readings->enforced[closest], resource);
}

static bool is_growth(uint64_t announced, uint64_t standing, Resource resource) {
    /* The kernel rounds a memory limit down to whole pages. */
    uint64_t slack = resource == MEMORY ? MIB : 0;
    return announced != UNLIMITED && announced > standing && announced - standing > slack;
}

/* A shrink that is hidden behind a growth that the node refuses may still be applied, so it is kept. */
static void remember_announced(const Readings *readings, const Reading *enforced, Resource resource, Bound *least) {
    const Bound *announced = &readings->announced.limit[resource];
    uint64_t standing = enforced->limit[resource].amount;
    if (confirmed(readings, resource) &&
        (standing <= least->amount || !is_growth(announced->amount, standing, resource)))
        *least = *announced;
    else
        bound_merge(least, announced);
}

static Limit merge_resource(const Readings *readings, const Reading *enforced, const Bound *least_announced,
                            Resource resource) {
    const Bound *announced = &readings->announced.limit[resource];
    const Bound *doubtful = &readings->announced.doubtful[resource];
    Limit limit = {.usable = enforced->limit[resource], .shared = readings->announced.shared[resource]};
    bound_merge(&limit.usable, announced);
    if (!confirmed(readings, resource))
        bound_merge(&limit.usable, least_announced);

    uint64_t asked = announced->amount == UNLIMITED && !enforced->answered ? doubtful->amount : announced->amount;
    limit.pending = is_growth(asked, limit.usable.amount, resource) ? asked : 0;

    if (limit.usable.amount != UNLIMITED) {
        limit.state = LIMIT_SET;
        bound_merge(&limit.usable, doubtful); /* whichever it is, Tika can have no more */
    } else if (doubtful->amount != UNLIMITED && !enforced->answered && !readings->absence_certain) {
        limit.state = LIMIT_UNCONFIRMED;
        limit.reported = doubtful->amount;
    }
    bound_merge(&limit.usable, &readings->machine.capacity[resource]);
    bound_merge(&limit.usable, &enforced->capacity[resource]);
    return limit;
}

Limits limits_merge(const Readings *readings, LastLimits *last) {
    if (!last->least_announced.answered)
        last->least_announced = reading_empty();
    remember_enforced(readings, last);
    last->least_announced.answered = last->least_announced.answered || readings->announced.answered;

    Reading enforced = enforced_together(last->enforced);
    Limits limits = {.request_millicores = readings->announced.request_millicores,
                     .request_bytes = readings->announced.request_bytes};
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        Bound *least_announced = &last->least_announced.limit[resource];
        remember_announced(readings, &enforced, resource, least_announced);
        limits.of[resource] = merge_resource(readings, &enforced, least_announced, resource);
    }
    return limits;
}

bool last_limits_known(const LastLimits *last) {
    return last->least_announced.answered || enforced_together(last->enforced).answered;
}
