#include "unit.h"

#include "limits/merge.h"

#define DOWN 0

static Reading memory_reading(uint64_t gib, Source source) {
    Reading reading = reading_empty();
    reading.answered = gib != DOWN;
    bound_lower(&reading.limit[MEMORY], gib ? gib * GIB : UNLIMITED, source, "test");
    return reading;
}

/* Each step is what is enforced, what is announced and what must be planned for, in GiB. */
static void assert_course(const uint64_t (*steps)[3]) {
    LastLimits last = {0};
    for (; (*steps)[2]; steps++) {
        Readings readings = readings_empty();
        readings.named[ENFORCER_PROCESS] = true;
        readings.enforced[ENFORCER_PROCESS] = memory_reading((*steps)[0], SOURCE_PROCESS);
        readings.announced = memory_reading((*steps)[1], SOURCE_DOWNWARD);
        Limit limit = limits_merge(&readings, &last).of[MEMORY];
        assert_int_equal(limit.usable.amount, (*steps)[2] * GIB);
        assert_int_equal(limit.pending, (*steps)[1] > (*steps)[2] ? (*steps)[1] * GIB : 0);
    }
}

static void a_shrink_counts_when_announced_and_a_growth_when_enforced(UNUSED void **state) {
    assert_course((const uint64_t[][3]){{DOWN, 8, 8}, {8, 8, 8}, {8, 4, 4}, {4, 4, 4}, {4, 16, 4}, {16, 16, 16}, {0}});
}

static void the_last_enforced_limit_stands_while_tika_is_down(UNUSED void **state) {
    assert_course((const uint64_t[][3]){{4, 16, 4}, {DOWN, 16, 4}, {DOWN, 2, 2}, {DOWN, 16, 2}, {16, 16, 16}, {0}});
}

static void a_shrink_behind_a_refused_growth_stands_once_tika_is_down(UNUSED void **state) {
    assert_course((const uint64_t[][3]){{8, 8, 8}, {8, 2, 2}, {8, 32, 8}, {DOWN, 32, 2}, {8, 8, 8}, {DOWN, 8, 8}, {0}});
}

static void announcements_alone_only_ever_shrink(UNUSED void **state) {
    assert_course((const uint64_t[][3]){{DOWN, 8, 8}, {DOWN, 16, 8}, {DOWN, 4, 4}, {DOWN, 8, 4}, {0}});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shrink_counts_when_announced_and_a_growth_when_enforced),
        cmocka_unit_test(the_last_enforced_limit_stands_while_tika_is_down),
        cmocka_unit_test(a_shrink_behind_a_refused_growth_stands_once_tika_is_down),
        cmocka_unit_test(announcements_alone_only_ever_shrink),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
