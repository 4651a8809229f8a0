#include "unit.h"

#include "guard/victim.h"

enum { SHARE_MIB = 500, FRESH_MIB = 200, MOST = 8 };

typedef struct {
    Member member;
    bool idle;
    bool starting;
    bool async;
} Candidate;

static Candidate other_of(pid_t pid, Role role, pid_t fork_pid, uint64_t mib) {
    return (Candidate){.member = {.process.pid = pid, .role = role, .fork_pid = fork_pid, .bytes = mib * MIB}};
}

static Candidate fork_of(pid_t pid, uint64_t mib) {
    return other_of(pid, ROLE_FORK, pid, mib);
}

static Member members[MOST];
static Sampler sampler;

static pid_t choice(const Candidate *all, size_t count) {
    static const GuardConfig CONFIG = {.target.mode = MODE_PER_CLIENT,
                                       .share_bytes = SHARE_MIB * MIB,
                                       .fresh_bytes = FRESH_MIB * MIB,
                                       .two_pools = true};
    sampler.tree = (Tree){.members = members, .count = count};
    sampler.sample.fork_count = 0;
    for (size_t i = 0; i < count; i++) {
        members[i] = all[i].member;
        if (members[i].role == ROLE_FORK)
            sampler.sample.forks[sampler.sample.fork_count++] =
                (Fork){.weight.process = members[i].process,
                       .pool = all[i].async ? POOL_ASYNC : POOL_SYNC,
                       .activity = {.begun = !all[i].starting, .busy = !all[i].idle}};
    }
    const Member *victim = victim_choose(&sampler, &CONFIG);
    return victim ? victim->process.pid : 0;
}

static void the_order_is_orphan_idle_fork_and_busy_fork(void **state) {
    (void)state;
    Candidate all[] = {other_of(1, ROLE_PARENT, 0, 9000),
                       fork_of(2, 600),
                       other_of(3, ROLE_CHILD, 2, 400),
                       fork_of(4, 900),
                       fork_of(5, 510),
                       other_of(6, ROLE_ORPHAN, 0, 1)};
    all[4].idle = true;
    assert_int_equal(choice(all, 6), 6);
    assert_int_equal(choice(all, 5), 5);
    assert_int_equal(choice(all, 4), 2);
    assert_int_equal(choice(all, 1), 0);
}

static void an_idle_fork_within_its_share_is_not_worth_ending_first(void **state) {
    (void)state;
    Candidate all[] = {fork_of(1, 450), fork_of(2, 900)};
    all[0].idle = true;
    assert_int_equal(choice(all, 2), 2);
}

static void a_fork_of_async_goes_only_where_no_other_would_do(void **state) {
    (void)state;
    Candidate all[] = {fork_of(1, 1500), fork_of(2, 1000)};
    all[0].async = true;
    assert_int_equal(choice(all, 2), 2);
    all[1] = fork_of(2, 999);
    assert_int_equal(choice(all, 2), 1);
    all[0].member.bytes = 400 * MIB;
    all[1] = fork_of(2, 390);
    assert_int_equal(choice(all, 2), 2);
}

static uint64_t draw(uint64_t *seed, uint64_t bound) {
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (*seed >> 33) % bound;
}

static void what_must_be_spared_is_never_chosen(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        Candidate all[MOST];
        for (pid_t i = 0; i < MOST; i++) {
            Role role = (Role)draw(&seed, ROLE_HELPER + 1);
            uint64_t mib = draw(&seed, 700);
            all[i] = role == ROLE_FORK ? fork_of(i + 1, mib) : other_of(i + 1, role, (pid_t)draw(&seed, MOST) + 1, mib);
            all[i].idle = draw(&seed, 2);
            all[i].async = draw(&seed, 2);
            all[i].starting = draw(&seed, 2);
            all[i].member.untouchable = draw(&seed, 4) == 0;
        }
        pid_t pid = choice(all, MOST);
        if (!pid)
            continue;
        const Candidate *victim = &all[pid - 1];
        Role role = victim->member.role;
        uint64_t bytes = victim_bytes(&sampler.tree, &members[pid - 1]);
        assert_false(victim->member.untouchable || role == ROLE_PARENT || role == ROLE_HELPER);
        assert_true(role != ROLE_CHILD);
        assert_true(role != ROLE_FORK || bytes > (victim->starting ? SHARE_MIB : FRESH_MIB) * MIB);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_order_is_orphan_idle_fork_and_busy_fork),
        cmocka_unit_test(an_idle_fork_within_its_share_is_not_worth_ending_first),
        cmocka_unit_test(a_fork_of_async_goes_only_where_no_other_would_do),
        cmocka_unit_test(what_must_be_spared_is_never_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
