/* What the static program has in place of libsystemd, which has no static form. */
#include "daemon/service_manager.h"

void service_manager_tell_status(ServiceManager *manager, const char *status) {
    (void)manager, (void)status;
}

void service_manager_tell_stopping(void) {
}

void service_manager_keep_alive(ServiceManager *manager, Wait *wait) {
    (void)manager, (void)wait;
}
