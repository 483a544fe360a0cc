/* Shows one line of progress on standard error. That stream's lock guards the state here. */
#include "tools/cli/common/progress.h"

#include "tools/cli/common/display.h"
#include "util/process/deadline.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define FIRST_DELAY (500 * MILLISECOND)
#define INTERVAL (100 * MILLISECOND)

enum {
    NAME_WIDTH = 60
};

static int64_t next_time;
static bool showing;

void progress_clear(void) {
    flockfile(stderr);
    if (showing)
        fputs("\r\033[K", stderr);
    showing = false;
    funlockfile(stderr);
}

void progress_show(const char *path, uint64_t done, uint64_t total) {
    int64_t now = clock_now();
    flockfile(stderr);
    if (next_time == 0)
        next_time = isatty(STDERR_FILENO) ? now + FIRST_DELAY : INT64_MAX;
    if (now >= next_time) {
        size_t length = strlen(path);
        next_time = now + INTERVAL;
        progress_clear();
        if (total)
            fprintf(stderr, "%3.0f%% ", 100.0 * (double)done / (double)total);
        display_name(stderr, length > NAME_WIDTH ? path + length - NAME_WIDTH : path);
        showing = true;
    }
    funlockfile(stderr);
}
