/* The ceilings that the guard allows. */
#include "unit.h"

#include "plan/elastic.h"
#include "plan/plan.h"

static Request guarded(uint64_t cores, uint64_t memory_mib) {
    Request request = request_for(cores, memory_mib);
    request.policy.guard = true;
    return request;
}

static void the_measured_containers_get_these_ceilings(UNUSED void **state) {
    static const struct {
        uint64_t cores, memory_mib, forks, fork_mib, parent_mib;
    } ROWS[] = {
        {2, 1024, 1, 616, 408},  {2, 2048, 1, 1561, 1024}, {8, 4096, 3, 2355, 1024},
        {16, 1024, 1, 616, 408}, {16, 2048, 4, 537, 1024},
    };
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        Request request = guarded(ROWS[i].cores, ROWS[i].memory_mib);
        Plan plan = plan_make(&request);
        assert_int_equal(plan.forks, ROWS[i].forks);
        assert_int_equal(plan.fork_ceiling_bytes, ROWS[i].fork_mib * MIB);
        assert_int_equal(plan.parent_ceiling_bytes, ROWS[i].parent_mib * MIB);
    }
}

static void check_ceilings(Mode mode, uint64_t cores, uint64_t memory_mib) {
    Request request = guarded(cores, memory_mib);
    request.workload.mode = mode;
    Plan plan = plan_make(&request);
    uint64_t percent = mode == MODE_PER_CLIENT ? unaided_fork_heap_percent(unaided_clients(cores)) : 25;
    assert_true(plan.fork_ceiling_bytes >= memory_mib * MIB * percent / 100);
    assert_true(plan.fork_ceiling_bytes >= plan.fork_heap_bytes);
    assert_true(plan.fork_ceiling_bytes < plan.trip_bytes);
    assert_int_equal(plan.fork_ceiling_bytes % MIB, 0);
    assert_true(plan.parent_ceiling_bytes >= plan.shape.parent_heap_bytes);
    assert_true(mode == MODE_WATCHDOG || plan.parent_ceiling_bytes >= memory_mib * MIB / 4);
}

static void a_ceiling_is_at_least_unaided_tikas_heap_and_under_the_trip_line(UNUSED void **state) {
    static const Mode EVERY_MODE[] = {MODE_PER_CLIENT, MODE_SHARED, MODE_WATCHDOG};
    for (size_t i = 0; i < COUNT_OF(EVERY_MODE); i++)
        for (uint64_t cores = 1; cores <= 32; cores++)
            for (uint64_t memory_mib = 256; memory_mib <= 32768; memory_mib += memory_mib / 7)
                check_ceilings(EVERY_MODE[i], cores, memory_mib);
}

static void the_users_sizes_bound_the_ceilings(UNUSED void **state) {
    Request request = guarded(8, 4096);
    request.policy.max_heap_bytes = 1500 * MIB;
    request.policy.parent_heap_bytes = 300 * MIB;
    assert_int_equal(plan_make(&request).fork_ceiling_bytes, 1500 * MIB);
    assert_int_equal(plan_make(&request).parent_ceiling_bytes, 300 * MIB);
    request.workload.fork.heap_bytes = 700 * MIB;
    assert_int_equal(plan_make(&request).fork_ceiling_bytes, 700 * MIB);
}

static void the_child_processes_of_other_forks_lower_the_ceiling(UNUSED void **state) {
    Request request = guarded(8, 4096);
    uint64_t alone_bytes = plan_make(&request).fork_ceiling_bytes;
    request.policy.external_bytes = 256 * MIB;
    assert_int_equal(plan_make(&request).fork_ceiling_bytes, alone_bytes - 512 * MIB);
}

static void a_parent_is_safe_while_one_ordinary_fork_fits_beside_it(UNUSED void **state) {
    assert_true(elastic_parent_is_safe(256 * MIB, GIB));
    assert_true(elastic_parent_is_safe(512 * MIB, 2 * GIB));
    assert_false(elastic_parent_is_safe(512 * MIB, GIB));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_measured_containers_get_these_ceilings),
        cmocka_unit_test(a_ceiling_is_at_least_unaided_tikas_heap_and_under_the_trip_line),
        cmocka_unit_test(the_users_sizes_bound_the_ceilings),
        cmocka_unit_test(the_child_processes_of_other_forks_lower_the_ceiling),
        cmocka_unit_test(a_parent_is_safe_while_one_ordinary_fork_fits_beside_it),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
