#include "ocr/turns.h"

#include "base/units.h"
#include "plan/constants.h"

/* Tesseract 5 with one language, before it has an image. */
#define BASE_BYTES (70 * MIB)

/* Each page takes this part off what earlier ones have taught. */
enum { FORGETTING_DIVISOR = 8 };

/* A tesseract that has not been active for this long hangs, and stands in nobody's way. */
enum { HUNG_MS = 5000 };

/* For each earlier run of a page: for how long the JVMs must have rested, and the most that it waits for that. */
enum { REST_MS = 2000, LONGEST_PAUSE_MS = 15000 };

static uint64_t usual_bytes(const TurnRequest *request) {
    return request->image_bytes ? BASE_BYTES + min_u64(request->image_bytes, MAX_BYTES) : OCR_BYTES;
}

void experience_add(Experience *experience, const TurnRequest *done) {
    experience->extra_bytes -= divide_up(experience->extra_bytes, FORGETTING_DIVISOR);
    raise_to(&experience->extra_bytes, excess_u64(min_u64(done->peak_bytes, MAX_BYTES), usual_bytes(done)));
}

uint64_t experience_expects(const Experience *experience, const TurnRequest *request) {
    return max_u64(usual_bytes(request) + experience->extra_bytes, request->peak_bytes);
}

/* A page that is run again goes first. */
static bool goes_before(const TurnRequest *a, const TurnRequest *b) {
    return !a->runs != !b->runs ? a->runs > 0 : a->since_ms < b->since_ms;
}

Admission turns_judge(const Ticket *tickets, size_t count, const Experience *experience, Capacity capacity,
                      size_t *next) {
    const Ticket *first = NULL;
    uint64_t running = 0;
    bool one_runs_alone = false;
    uint64_t room_bytes = capacity.room_bytes;
    for (const Ticket *ticket = tickets; ticket < tickets + count; ticket++) {
        if (ticket_waits(ticket) && (!first || goes_before(&ticket->request, &first->request)))
            first = ticket;
        if (!ticket_runs(ticket) || capacity.now_ms >= ticket->cpu.last_active_ms + HUNG_MS)
            continue;
        running++;
        one_runs_alone |= ticket->request.runs > 0;
        room_bytes =
            excess_u64(room_bytes, excess_u64(experience_expects(experience, &ticket->request), ticket->bytes));
    }
    if (!first || one_runs_alone || running >= (first->request.runs ? 1 : capacity.cpus))
        return ADMIT_NOBODY;
    *next = (size_t)(first - tickets);
    if (experience_expects(experience, &first->request) <= room_bytes)
        return ADMIT_NEXT;
    return running ? ADMIT_NO_ROOM : ADMIT_OVER_BUDGET;
}

bool turns_has_paused(const Ticket *ticket, Capacity capacity) {
    uint64_t runs = min_u64(ticket->request.runs, MAX_RUNS);
    return capacity.now_ms >= min_u64(max_u64(ticket->asked_ms, capacity.last_active_ms) + runs * REST_MS,
                                      ticket->asked_ms + runs * LONGEST_PAUSE_MS);
}
