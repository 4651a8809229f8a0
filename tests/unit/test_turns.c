#include "unit.h"

#include "ocr/turns.h"
#include "plan/constants.h"

enum { NOW_MS = 100000, A4_AT_300_DPI = 11 * 2480 * 3508, A4_AT_600_DPI = 4 * A4_AT_300_DPI, NOBODY = -1 };

static const Experience NONE = {0};

static Ticket waiting(uint64_t since_ms, uint64_t image_bytes) {
    return (Ticket){.request = {.since_ms = since_ms, .image_bytes = image_bytes}};
}

static Ticket running(uint64_t image_bytes, uint64_t mib) {
    Ticket ticket = waiting(1, image_bytes);
    ticket.given_ms = 1;
    ticket.cpu.last_active_ms = NOW_MS;
    ticket.bytes = mib * MIB;
    return ticket;
}

static uint64_t expected(const Experience *experience, uint64_t image_bytes) {
    return experience_expects(experience, &(TurnRequest){.image_bytes = image_bytes});
}

static void assert_judged(const Ticket *tickets, size_t count, uint64_t cpus, uint64_t room_bytes, Admission admission,
                          int place) {
    size_t next = (size_t)NOBODY;
    Capacity capacity = {.cpus = cpus, .room_bytes = room_bytes, .now_ms = NOW_MS};
    assert_int_equal(turns_judge(tickets, count, &NONE, capacity, &next), admission);
    assert_int_equal(next, (size_t)place);
}

static void the_page_that_tika_started_first_is_next(void **state UNUSED) {
    Ticket all[] = {waiting(30, 1), waiting(20, 1), waiting(10, 1), waiting(0, 1)};
    all[2].fd = -1; /* it has gone, and the last has not asked yet */
    assert_judged(all, COUNT_OF(all), 1, GIB, ADMIT_NEXT, 1);
    assert_judged(all + 2, 2, 1, GIB, ADMIT_NOBODY, NOBODY);
}

static void there_is_one_turn_for_each_cpu(void **state UNUSED) {
    Ticket all[] = {running(1, 0), running(1, 0), waiting(10, 1)};
    assert_judged(all, COUNT_OF(all), 2, GIB, ADMIT_NOBODY, NOBODY);
    assert_judged(all, COUNT_OF(all), 3, GIB, ADMIT_NEXT, 2);
}

static void a_small_page_does_not_pass_a_large_one_that_lacks_room(void **state UNUSED) {
    Ticket all[] = {waiting(20, 1), waiting(10, A4_AT_600_DPI), running(1, 100)};
    assert_judged(all, COUNT_OF(all), 8, 300 * MIB, ADMIT_NO_ROOM, 1);
    assert_judged(all, 2, 8, 300 * MIB, ADMIT_OVER_BUDGET, 1);
}

static void room_is_kept_for_what_a_running_tesseract_has_yet_to_take(void **state UNUSED) {
    uint64_t page_bytes = expected(&NONE, A4_AT_300_DPI);
    Ticket all[] = {running(A4_AT_300_DPI, 100), waiting(10, A4_AT_300_DPI)};
    assert_judged(all, COUNT_OF(all), 2, 2 * page_bytes - 100 * MIB, ADMIT_NEXT, 1);
    assert_judged(all, COUNT_OF(all), 2, 2 * page_bytes - 100 * MIB - 1, ADMIT_NO_ROOM, 1);
    all[0].bytes = GIB;
    assert_judged(all, COUNT_OF(all), 2, page_bytes, ADMIT_NEXT, 1);
    assert_judged(all, COUNT_OF(all), 2, page_bytes - 1, ADMIT_NO_ROOM, 1);
}

static void a_page_that_runs_again_goes_first_and_alone(void **state UNUSED) {
    Ticket all[] = {waiting(10, 1), waiting(20, 1), running(1, 0)};
    all[1].request.runs = 1;
    assert_judged(all, COUNT_OF(all), 8, GIB, ADMIT_NOBODY, NOBODY);
    assert_judged(all, 2, 8, GIB, ADMIT_NEXT, 1);
    all[1].given_ms = all[1].cpu.last_active_ms = NOW_MS;
    assert_judged(all, 2, 8, GIB, ADMIT_NOBODY, NOBODY);
}

static bool has_paused(uint64_t runs, uint64_t waited_ms, uint64_t rested_ms) {
    Ticket ticket = {.request = {.runs = runs}, .asked_ms = NOW_MS - waited_ms};
    return turns_has_paused(&ticket, (Capacity){.last_active_ms = NOW_MS - rested_ms, .now_ms = NOW_MS});
}

static void a_page_without_room_runs_again_when_the_jvms_rest_or_it_has_waited_long(void **state UNUSED) {
    assert_true(has_paused(0, 0, 0));
    assert_false(has_paused(1, 1999, 60000));
    assert_true(has_paused(1, 2000, 2000));
    assert_false(has_paused(1, 14999, 1999));
    assert_true(has_paused(1, 15000, 0));
    assert_false(has_paused(3, 44999, 5999));
    assert_true(has_paused(3, 45000, 0));
}

static void a_tesseract_that_hangs_holds_neither_a_cpu_nor_room(void **state UNUSED) {
    Ticket all[] = {running(A4_AT_600_DPI, 0), waiting(10, 1)};
    all[0].request.runs = 1;
    all[0].cpu.last_active_ms = NOW_MS - 4999;
    assert_judged(all, COUNT_OF(all), 1, 100 * MIB, ADMIT_NOBODY, NOBODY);
    all[0].cpu.last_active_ms--;
    assert_judged(all, COUNT_OF(all), 1, 100 * MIB, ADMIT_NEXT, 1);
}

static void the_expectation_covers_a_measured_page_and_survives_any_size(void **state UNUSED) {
    assert_in_range(expected(&NONE, A4_AT_600_DPI), 420 * MIB, 450 * MIB);
    assert_int_equal(expected(&NONE, 0), OCR_BYTES);
    assert_true(expected(&NONE, UINT64_MAX) > MAX_BYTES);
    assert_int_equal(experience_expects(&NONE, &(TurnRequest){.image_bytes = 1, .peak_bytes = GIB}), GIB);
}

static void what_a_page_took_beyond_the_usual_is_expected_until_it_is_forgotten(void **state UNUSED) {
    Experience experience = {0};
    TurnRequest done = {.image_bytes = A4_AT_300_DPI, .peak_bytes = expected(&NONE, A4_AT_300_DPI) + 50 * MIB};
    for (int i = 0; i < 20; i++) {
        experience_add(&experience, &done);
        assert_int_equal(expected(&experience, A4_AT_600_DPI), expected(&NONE, A4_AT_600_DPI) + 50 * MIB);
    }
    done.peak_bytes = MIB;
    experience_add(&experience, &done);
    assert_in_range(experience.extra_bytes, 40 * MIB, 45 * MIB);
    for (int i = 0; i < 30; i++)
        experience_add(&experience, &done);
    assert_true(experience.extra_bytes < MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_that_tika_started_first_is_next),
        cmocka_unit_test(there_is_one_turn_for_each_cpu),
        cmocka_unit_test(a_small_page_does_not_pass_a_large_one_that_lacks_room),
        cmocka_unit_test(room_is_kept_for_what_a_running_tesseract_has_yet_to_take),
        cmocka_unit_test(a_page_that_runs_again_goes_first_and_alone),
        cmocka_unit_test(a_page_without_room_runs_again_when_the_jvms_rest_or_it_has_waited_long),
        cmocka_unit_test(a_tesseract_that_hangs_holds_neither_a_cpu_nor_room),
        cmocka_unit_test(the_expectation_covers_a_measured_page_and_survives_any_size),
        cmocka_unit_test(what_a_page_took_beyond_the_usual_is_expected_until_it_is_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
