#include "tika/view.h"

#include <stdlib.h>
#include <unistd.h>

View view_own(void) {
    View view = {0};
    for (char **variable = environ; *variable; variable++)
        strings_add(&view.variables, "%s", *variable);
    return view;
}

const char *view_variable(const View *view, const char *name) {
    for (size_t i = 0; i < view->variables.count; i++) {
        const char *rest = str_after(view->variables.items[i], name);
        if (rest && *rest == '=')
            return rest[1] ? rest + 1 : NULL;
    }
    return NULL;
}

char *view_path(const View *view, const char *path) {
    if (!view->proc_dir)
        return str_format("%s", path);
    return str_format("%s/%s%s", view->proc_dir, *path == '/' ? "root" : "cwd/", path);
}

void view_free(View *view) {
    strings_free(&view->variables);
    free(view->proc_dir);
    *view = (View){0};
}
