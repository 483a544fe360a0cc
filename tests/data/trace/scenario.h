/* For programs that take: SCENARIO wrong|right [IMAGE]. "right" runs the same steps without the
 * mistake. */
#ifndef TESTS_DATA_TRACE_SCENARIO_H
#define TESTS_DATA_TRACE_SCENARIO_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(call) ((call) ? (fprintf(stderr, "%s failed\n", #call), exit(9)) : (void)0)
#define SCENARIO(name) {#name, name}

struct scenario {
    const char *name;
    void (*run)(void);
};

static bool wrong;
static _Alignas(8) char image[1 << 18];
static size_t image_size;

static inline int run_scenario(const struct scenario *scenario, int argc, char **argv) {
    FILE *file = argc > 3 ? fopen(argv[3], "r") : NULL;
    if (file) {
        image_size = fread(image, 1, sizeof image - 1, file);
        MUST(image_size == 0);
        fclose(file);
    }
    MUST(argc < 3);
    setvbuf(stdout, NULL, _IONBF, 0);
    wrong = strcmp(argv[2], "wrong") == 0;
    while (scenario->name && strcmp(scenario->name, argv[1]) != 0)
        scenario++;
    MUST(!scenario->name);
    scenario->run();
    return 0;
}

#endif
