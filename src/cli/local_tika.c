#include "cli/local_tika.h"

#include "base/cleanup.h"

enum { DEFAULT_PORT = 9998 };

/* Of Tika 3's list of ports, this is the first. */
static uint16_t port_in_command(const Process *parent) {
    AUTO(java_free) Java java = {0};
    java_read("", parent, &java);
    return (uint16_t)strtoul(java_option(&java, "-p", "--port") ?: "", NULL, 10);
}

LocalTika local_tika_find(const Settings *settings) {
    AUTO(process_table_free) ProcessTable table = process_table_read("");
    LocalTika tika = {0};
    if (java_find_tika("", &table, &tika.parent, &(Error){0}) == 0) {
        tika.tree = tree_read("", &table, &tika.parent);
        tika.port = port_in_command(&tika.parent);
    }
    tika.port = (uint16_t)(settings->tika_port ?: tika.port ?: DEFAULT_PORT);
    return tika;
}

void local_tika_free(LocalTika *tika) {
    tree_free(&tika->tree);
}
