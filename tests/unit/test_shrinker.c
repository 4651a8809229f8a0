/* This process stands in for a JVM, with an attach socket of its own. */
#include "unit.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/shrinker.h"

static Sample sample;

static void step_after(Shrinker *shrinker, uint64_t ms, uint64_t mib) {
    sample.taken_ms += ms;
    sample.parent.bytes = mib * MIB;
    shrinker_step(shrinker, "", &sample, SHRINK_NOW);
}

/* Returns the JVM's end of the connection. */
static int ask(Shrinker *shrinker) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/tmp/.java_pid%d", getpid());
    unlink(address.sun_path);
    AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 1), 0);
    sample = (Sample){.taken_ms = clock_now_ms(), .parent.program = PROGRAM_SERVER};
    assert_int_equal(process_read("", getpid(), &sample.parent.process), 0);
    step_after(shrinker, 0, 500);
    unlink(address.sun_path);
    int link = accept(listener, NULL, NULL);
    assert_true(recv(link, (char[256]){0}, 256, 0) > 0);
    return link;
}

static void a_jvm_that_answers_before_it_collects_has_finished_only_when_it_hangs_up(UNUSED void **state) {
    AUTO(shrinker_free) Shrinker shrinker = {0};
    AUTO_CLOSE int link = ask(&shrinker);
    assert_int_equal(write(link, "0\n", 2), 2);
    for (int i = 0; i < 5; i++) {
        step_after(&shrinker, 1000, 500);
        assert_true(shrinker_is_busy(&shrinker));
    }
    close_fd(&link);
    step_after(&shrinker, 100, 300);
    assert_true(shrinker_is_busy(&shrinker));
    step_after(&shrinker, 1000, 200);
    assert_false(shrinker_is_busy(&shrinker));
    assert_int_equal(shrinker.freed_bytes, 300 * MIB);
    assert_int_equal(shrinker.failure, 0);
}

static void a_jvm_that_hangs_up_without_a_word_has_refused(UNUSED void **state) {
    AUTO(shrinker_free) Shrinker shrinker = {0};
    close(ask(&shrinker));
    step_after(&shrinker, 100, 500);
    step_after(&shrinker, 1000, 500);
    assert_int_equal(shrinker.failure, -EACCES);
}

static void a_jvm_that_never_answers_is_not_waited_for_for_ever(UNUSED void **state) {
    AUTO(shrinker_free) Shrinker shrinker = {0};
    AUTO_CLOSE int link UNUSED = ask(&shrinker);
    step_after(&shrinker, 60000, 500);
    step_after(&shrinker, 1000, 500);
    assert_false(shrinker_is_busy(&shrinker));
    assert_int_equal(shrinker.failure, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_jvm_that_answers_before_it_collects_has_finished_only_when_it_hangs_up),
        cmocka_unit_test(a_jvm_that_hangs_up_without_a_word_has_refused),
        cmocka_unit_test(a_jvm_that_never_answers_is_not_waited_for_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
