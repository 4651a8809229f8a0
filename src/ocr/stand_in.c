#include "ocr/stand_in.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/loop.h"
#include "files/jvm_events.h"
#include "ocr/image.h"
#include "ocr/page.h"
#include "ocr/protocol.h"
#include "tika/names.h"

enum {
    SILENCE_MS = 5 * HEARTBEAT_MS, /* after which pages take turns without their daemon */
    CALLER_CHECK_MS = 500,
    ADOPTION_MS = 600, /* for the guard to see our child, before it has another parent */
    NOT_FOUND = 127,
    SIGNALLED = 128,
};

/* For a stand-in that a wrapper leads back to: the programs on the way there, and whether one above it has a turn. */
#define PASSED_VARIABLE "TIKA_OCR_PASSED"
#define HAS_TURN_VARIABLE "TIKA_OCR_HAS_TURN"

typedef struct {
    char *real;
    char *directory; /* ours, with the queue's socket */
    Page page;
    TurnRequest request;
    int link;            /* to the daemon, or negative */
    bool was_refused;    /* by a daemon that it told of a turn */
    int lock;            /* held while its tesseract runs, or negative */
    uint64_t timeout_ms; /* Tika's, or a short one until a daemon has told it */
} StandIn;

static char *identity_of(const struct stat *file) {
    return str_format("%ju-%ju", (uintmax_t)file->st_dev, (uintmax_t)file->st_ino);
}

static bool was_passed(const struct stat *file) {
    AUTO_FREE char *identity = identity_of(file);
    return str_lists(getenv(PASSED_VARIABLE) ?: "", " ", identity);
}

static void note_passed(const char *program) {
    struct stat file = {0};
    stat(program, &file);
    AUTO_FREE char *identity = identity_of(&file);
    AUTO_FREE char *passed = str_format("%s %s", identity, getenv(PASSED_VARIABLE) ?: "");
    setenv(PASSED_VARIABLE, passed, true);
}

/* Takes our own directories out of PATH, so that no wrapper finds us again. Returns the next tesseract after them, or
 * else one before them, as a new string. */
static char *find_real(const char *own_path) {
    AUTO_FREE char *directories = str_format("%s", getenv("PATH") ?: "/usr/bin:/bin");
    AUTO(text_free) Text kept = {0};
    char *found[2] = {NULL, NULL};
    bool after_us = false;
    struct stat own = {0};
    stat(own_path, &own);
    for (char *rest = directories, *directory = NULL; (directory = strsep(&rest, ":"));) {
        AUTO_FREE char *path = str_format("%s/" STAND_IN_NAME, *directory ? directory : ".");
        struct stat file = {0};
        bool is_program = stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
        if (is_program && file_same(&file, &own)) {
            after_us = true;
            continue;
        }
        text_add(&kept, ":%s", directory);
        if (is_program && !found[after_us] && !was_passed(&file))
            str_assign(&found[after_us], path);
    }
    setenv("PATH", kept.length ? kept.data + 1 : "", true);
    if (found[true])
        free(found[false]);
    return found[true] ?: found[false];
}

static int become_real(char *real, char **words) {
    words[0] = real;
    note_passed(real);
    execvp(real, words); /* which also runs a script that has no #! */
    fprintf(stderr, "tika-sizer: cannot run %s: %s\n", real, strerror(errno));
    return NOT_FOUND;
}

static void announce(StandIn *self, TurnRequestKind kind) {
    close_fd(&self->link);
    AUTO(directory_close) Directory directory = directory_open(self->directory);
    self->link = directory_connect(&directory, QUEUE_NAME, SOCK_SEQPACKET);
    self->request.kind = kind;
    send(self->link, &self->request, sizeof self->request, MSG_NOSIGNAL);
}

static void give_back(StandIn *self) {
    self->request.kind = TURN_DONE;
    send(self->link, &self->request, sizeof self->request, MSG_NOSIGNAL);
    close_fd(&self->link);
}

/* Tika would answer without the page's text, so its request must fail instead. */
static void end_caller(const StandIn *self) {
    if (!self->page.caller_is_tika || process_gone("", &self->page.caller))
        return;
    jvm_events_send(self->directory, JVM_EVENT_OCR_FAILED, self->page.caller.pid);
    process_kill("", &self->page.caller);
}

/* Starts a late delivery if the page has used up so much of Tika's time-out. Returns true in the process that Tika
 * waits for, which must then exit with 0. Its child goes on, and takes over its place or its turn. */
static bool leave_to_child_after(StandIn *self, uint64_t used_ms, TurnRequestKind kind) {
    if (clock_now_ms() < self->request.since_ms + used_ms || !page_prepare_late(&self->page))
        return false;
    pid_t child = fork();
    if (child < 0) {
        end_caller(self);
        return true;
    }
    if (child > 0) {
        close_fd(&self->link);
        close_fd(&self->lock);
        clock_sleep_ms(ADOPTION_MS);
        return true;
    }
    /* Tika closes these pipes when our parent exits. */
    AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    page_redirect(&self->page);
    StandIn parent = *self;
    self->link = -1;
    self->request.is_late = true;
    announce(self, kind);
    give_back(&parent);
    return false;
}

/* Pages that have a turn from the daemon share this lock, and one that has none needs it for itself. It is on the JVMs'
 * FIFO, which only Tika's user can open. Returns false only if another page is in the way. */
static bool try_lock(StandIn *self, int how) {
    self->lock = jvm_events_connect(self->directory);
    bool is_taken = self->lock >= 0 && flock(self->lock, how | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    if (is_taken)
        close_fd(&self->lock);
    return !is_taken;
}

typedef enum { OUTCOME_RUN, OUTCOME_NOT_OURS, OUTCOME_LEFT_TO_CHILD, OUTCOME_CALLER_GONE } Outcome;

/* With no daemon to ask it runs at once, as it would unaided. If the daemon falls silent or goes, the pages that wait
 * run one at a time, as nothing says that there is room for more. */
static Outcome wait_for_turn(StandIn *self) {
    announce(self, TURN_WANTED);
    if (self->link < 0 && self->link != -EAGAIN)
        return OUTCOME_RUN;
    uint64_t heard_ms = clock_now_ms();
    while (clock_now_ms() < heard_ms + SILENCE_MS || !try_lock(self, LOCK_EX)) {
        TurnReply reply = {0};
        bool is_readable =
            wait_readable(self->link, clock_now_ms() + (self->link < 0 ? RECONNECT_MS : CALLER_CHECK_MS));
        if (process_gone("", &self->page.caller))
            return OUTCOME_CALLER_GONE;
        if (self->link < 0) {
            announce(self, TURN_WANTED);
        } else if (is_readable && turn_receive(self->link, &reply, sizeof reply) != sizeof reply) {
            close_fd(&self->link);
        } else if (is_readable) {
            self->timeout_ms = reply.timeout_ms;
            if (reply.kind == TURN_NOT_OURS && !self->page.fifo)
                return OUTCOME_NOT_OURS;
            if (reply.kind != TURN_WAIT) {
                try_lock(self, LOCK_SH);
                return OUTCOME_RUN;
            }
            heard_ms = clock_now_ms();
        }
        if (leave_to_child_after(self, self->timeout_ms / 2, TURN_WANTED))
            return OUTCOME_LEFT_TO_CHILD;
    }
    give_back(self);
    return OUTCOME_RUN;
}

/* Has the kernel kill this process and all that it starts when the pipe's other end closes. So the tesseract below a
 * wrapper goes with a stand-in that is killed. */
static void die_when_pipe_closes(int lifeline) {
    setpgid(0, 0);
    fcntl(lifeline, F_SETFD, 0);
    fcntl(lifeline, F_SETOWN, -getpid());
    fcntl(lifeline, F_SETSIG, SIGKILL);
    fcntl(lifeline, F_SETFL, O_ASYNC);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* for a sandbox that has no such signals */
}

static pid_t start_real(const StandIn *self, const sigset_t *mask, int lifeline) {
    pid_t parent = getpid();
    pid_t child = fork();
    if (child != 0)
        return child;
    die_when_pipe_closes(lifeline);
    sigprocmask(SIG_SETMASK, mask, NULL);
    setenv("OMP_THREAD_LIMIT", "1", false); /* a turn is one CPU, and threads that share one mostly spin */
    setenv(HAS_TURN_VARIABLE, "1", true);
    _exit(getppid() == parent ? become_real(self->real, self->page.words) : 1);
}

/* Waits a while for a signal. Meanwhile it tells a new daemon of the turn that we hold, or that would give it again. */
static void hold_turn(StandIn *self, int signals) {
    Wait wait = {.until_ms = clock_now_ms() + (self->link < 0 ? RECONNECT_MS : CALLER_CHECK_MS)};
    wait_for_fd(&wait, signals);
    wait_for_fd(&wait, self->link);
    wait_sleep(&wait);
    TurnReply reply = {0};
    if (self->link < 0 && !self->was_refused)
        announce(self, TURN_HELD);
    else if (wait_woke_for(&wait, self->link) && turn_receive(self->link, &reply, sizeof reply) != sizeof reply)
        close_fd(&self->link);
    self->was_refused |= reply.kind == TURN_NOT_OURS;
    signals_take(signals);
}

/* Returns its status as wait() gives it. It is killed when nobody is left to read its result. */
static int run_real(StandIn *self) {
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    signal(SIGCHLD, SIG_DFL);
    AUTO_CLOSE int signals = signals_open((const int[]){SIGCHLD, 0});
    int lifeline[2] = {-1, -1};
    prctl(PR_SET_NAME, self->request.runs + 1 < MAX_RUNS ? RERUNNING_NAME : LAST_RUN_NAME);
    pid_t child = pipe2(lifeline, O_CLOEXEC) < 0 ? -1 : start_real(self, &mask, lifeline[0]);
    int status = SIGKILL;
    struct rusage usage = {0};
    while (child > 0 && wait4(child, &status, WNOHANG, &usage) == 0) {
        if (process_gone("", &self->page.caller))
            kill(child, SIGKILL);
        hold_turn(self, signals);
    }
    if (WIFEXITED(status)) /* what a wrapper leaves on purpose may stay */
        fcntl(lifeline[0], F_SETFL, 0);
    close_fd(&lifeline[1]);
    close_fd(&lifeline[0]);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    raise_to(&self->request.peak_bytes, (uint64_t)usage.ru_maxrss * KIB);
    return status;
}

static bool was_killed(int status) {
    /* A wrapper in shell reports it so. */
    return WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == SIGNALLED + SIGKILL;
}

/* A failure of tesseract's own reaches Tika as it would unaided. A page that memory has cost us must not. */
static int finish(const StandIn *self, int status) {
    const Page *page = &self->page;
    bool is_lost = was_killed(status);
    if (page->fifo && !is_lost)
        is_lost = (status == 0 ? page_deliver_late(page) : page_fail_late(page)) < 0;
    if (is_lost)
        end_caller(self);
    if (is_lost || page->fifo)
        page_clear_result(page);
    if (is_lost && page->fifo)
        unlink(page->fifo);
    return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

static Outcome take_turn(StandIn *self, int *status) {
    /* A page that we have hardly delayed is left to Tika's time-out, as it would be unaided. */
    if (leave_to_child_after(self, self->timeout_ms / 10, TURN_HELD))
        return OUTCOME_LEFT_TO_CHILD;
    *status = run_real(self);
    close_fd(&self->lock);
    if (was_killed(*status)) {
        page_clear_result(&self->page);
        /* If that was a wrapper which Tika has killed, the daemon learns it from our silence. */
        if (process_gone("", &self->page.caller))
            return OUTCOME_CALLER_GONE;
    }
    give_back(self);
    self->request.runs++;
    return OUTCOME_RUN;
}

static int recognise(StandIn *self) {
    prctl(PR_SET_NAME, RERUNNING_NAME);
    self->request = (TurnRequest){.since_ms = clock_now_ms(), .image_bytes = image_ocr_bytes(self->page.words[1])};
    int status = SIGKILL;
    Outcome outcome = OUTCOME_RUN;
    while (outcome == OUTCOME_RUN && was_killed(status) && self->request.runs < MAX_RUNS) {
        outcome = wait_for_turn(self);
        if (outcome == OUTCOME_RUN)
            outcome = take_turn(self, &status);
    }
    if (outcome == OUTCOME_NOT_OURS)
        return become_real(self->real, self->page.words);
    return outcome == OUTCOME_LEFT_TO_CHILD ? 0 : finish(self, status);
}

int stand_in_main(char **words) {
    const char *own_path = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    AUTO_FREE char *real = find_real(own_path);
    AUTO_FREE char *directory = path_directory(own_path);
    if (!real) {
        fputs("tika-sizer: no tesseract is on PATH but this stand-in for it\n", stderr);
        return NOT_FOUND;
    }
    StandIn self = {
        .real = real, .directory = directory, .link = -1, .lock = -1, .timeout_ms = 2 * (uint64_t)SILENCE_MS};
    bool takes_turns = !getenv(HAS_TURN_VARIABLE) && page_read(words, &self.page);
    int status = takes_turns ? recognise(&self) : become_real(real, words);
    page_free(&self.page);
    return status;
}
