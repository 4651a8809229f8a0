#include "unit.h"

#include "plan/inverse.h"
#include "plan/plan.h"

static Request guarded(uint64_t cores, uint64_t memory_mib) {
    Request request = request_for(cores, memory_mib);
    request.policy.guard = true;
    return request;
}

static void nothing_is_recommended_before_a_fork_has_been_seen(UNUSED void **state) {
    Request request = guarded(2, 2048);
    assert_int_equal(recommend_limit_bytes(&request, &(Load){.used_bytes = 200 * MIB}), 0);
}

static void a_quarter_is_spare_whatever_the_limit_was(UNUSED void **state) {
    Load load = {.used_bytes = 2048 * MIB, .fork_heap_bytes = 300 * MIB, .forks = 1, .has_worked = true};
    for (uint64_t mib = 2200; mib < 70000; mib *= 2) {
        Request request = guarded(2, mib);
        assert_int_equal(recommend_limit_bytes(&request, &load), 2560 * MIB);
    }
}

static void a_failure_asks_for_more_than_the_limit_under_which_it_came(UNUSED void **state) {
    Request request = guarded(2, 2048);
    Load load = {.used_bytes = 900 * MIB, .forks = 1, .failed_limit_bytes = 2048 * MIB};
    assert_int_equal(recommend_limit_bytes(&request, &load), 3072 * MIB);
}

static void a_limit_that_has_held_tika_back_is_not_lowered(UNUSED void **state) {
    Request request = guarded(2, 4096);
    Load load = {.used_bytes = 300 * MIB, .forks = 1, .has_worked = true, .held_back_limit_bytes = 2048 * MIB};
    assert_int_equal(recommend_limit_bytes(&request, &load), 2048 * MIB);
}

static void a_tika_that_has_done_no_work_is_not_shrunk(UNUSED void **state) {
    Request request = guarded(2, 4096);
    assert_int_equal(recommend_limit_bytes(&request, &(Load){.used_bytes = 300 * MIB, .forks = 1}), 4096 * MIB);
}

static void the_plan_at_the_limit_has_the_forks_and_heaps_that_were_used_and_no_trouble(UNUSED void **state) {
    for (uint64_t i = 0; i < 600; i++) {
        Request request = request_for(8, 16384);
        request.policy.guard = i % 2;
        Load load = {.forks = 1 + i % 3, .fork_heap_bytes = i * 7 * MIB, .parent_heap_bytes = i % 11 * 90 * MIB};
        load.has_worked = true;
        load.used_bytes = load.fork_heap_bytes + load.parent_heap_bytes + 200 * MIB;
        request.limits.of[MEMORY] = limit_stated(recommend_limit_bytes(&request, &load), "");
        Plan plan = plan_make(&request);
        assert_true(plan.forks >= load.forks && plan.fork_ceiling_bytes >= load.fork_heap_bytes);
        assert_true(plan.parent_ceiling_bytes >= load.parent_heap_bytes);
        assert_int_equal(troubles_of(&request), 0);
    }
}

static void heaps_that_fill_with_garbage_do_not_raise_it_for_ever(UNUSED void **state) {
    for (uint64_t mib = 2048; mib < 40000; mib += 1536) {
        Request request = request_for(8, mib);
        for (int round = 0; round < 20; round++) {
            Plan plan = plan_make(&request);
            Load load = {.used_bytes = plan.budget.heaps_bytes + (plan.forks + 1) * 180 * MIB,
                         .fork_heap_bytes = plan.fork_ceiling_bytes,
                         .parent_heap_bytes = plan.parent_ceiling_bytes,
                         .forks = plan.forks,
                         .has_worked = true};
            request.limits.of[MEMORY] = limit_stated(recommend_limit_bytes(&request, &load), "");
        }
        assert_in_range(request.limits.of[MEMORY].usable.amount / MIB, mib / 2, mib + mib / 4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_recommended_before_a_fork_has_been_seen),
        cmocka_unit_test(a_quarter_is_spare_whatever_the_limit_was),
        cmocka_unit_test(a_failure_asks_for_more_than_the_limit_under_which_it_came),
        cmocka_unit_test(a_limit_that_has_held_tika_back_is_not_lowered),
        cmocka_unit_test(a_tika_that_has_done_no_work_is_not_shrunk),
        cmocka_unit_test(the_plan_at_the_limit_has_the_forks_and_heaps_that_were_used_and_no_trouble),
        cmocka_unit_test(heaps_that_fill_with_garbage_do_not_raise_it_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
