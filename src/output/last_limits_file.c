#include "output/last_limits_file.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "output/directory.h"
#include "output/names.h"
#include "output/plan_json.h"
#include "tika/json_text.h"

/* null stands for no bound. */
static json_t *bound_to_json(const Bound *bound) {
    if (bound->amount == UNLIMITED)
        return json_null();
    return json_pack("{so ss}", "amount", json_unsigned(bound->amount), "source", source_name(bound->source));
}

Text render_last_limits(const LastLimits *last) {
    const Reading *reading = &last->reading;
    json_auto_t *document = json_pack("{sb}", "enforced", last->enforced);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        json_object_set_new(document, resource_name(resource),
                            json_pack("{so so}", "limit", bound_to_json(&reading->limit[resource]), "capacity",
                                      bound_to_json(&reading->capacity[resource])));
    Text text = {0};
    json_text_add(&text, document);
    return text;
}

static bool bound_from_json(json_t *value, Resource resource, Bound *bound) {
    json_int_t amount = 0;
    const char *name = NULL;
    if (json_unpack(value, "{sI ss}", "amount", &amount, "source", &name) < 0)
        return json_is_null(value);
    bool possible =
        (uint64_t)amount <= (resource == CPU ? MAX_MILLICORES : MAX_BYTES) && (amount > 0 || resource != CPU);
    for (Source source = 0; possible && source <= SOURCE_STATED; source++)
        if (str_equal(name, source_name(source)))
            bound_lower(bound, (uint64_t)amount, source, "as last known");
    return bound->amount != UNLIMITED;
}

LastLimits last_limits_load(const char *directory) {
    AUTO(directory_close) Directory opened = {directory, open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    AUTO(text_free) Text content = {0};
    directory_read(&opened, LAST_LIMITS_NAME, &content, NULL);
    json_auto_t *document = json_loads(text_str(&content), 0, NULL);

    LastLimits last = {reading_empty(), json_is_true(json_object_get(document, "enforced"))};
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const json_t *bounds = json_object_get(document, resource_name(resource));
        if (!bound_from_json(json_object_get(bounds, "limit"), resource, &last.reading.limit[resource]) ||
            !bound_from_json(json_object_get(bounds, "capacity"), resource, &last.reading.capacity[resource]))
            return (LastLimits){0};
    }
    last.reading.answered = true;
    return last;
}
