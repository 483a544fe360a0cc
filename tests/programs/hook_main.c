/* With plugin.c, a program whose teardown hook launches a kernel that it is not tied to. */
#include "tests/programs/plugin.h"

#include <stdio.h>

static void launch(void *unused) {
    (void)unused;
    fprintf(stderr, "hook %d\n", plugin_calls()->run(1, 0));
}

int main(void) {
    plugin_calls()->run(0, 0);
    return fatrt_teardown_add(launch, NULL, FATRT_NO_MODULE, NULL);
}
