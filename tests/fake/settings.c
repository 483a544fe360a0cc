/* Reads the file `settings` beside a copy of the fake, so that the copies on one search path can
 * differ. Each line has a name of `struct fake_control` and a number. */
#include "tests/fake/fake.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor(102))) static void read_settings(void) {
    static const struct {
        const char *name;
        int *field;
    } fields[] = {{"version", &fake_control.version},
                  {"device_count", &fake_control.device_count},
                  {"init_code", &fake_control.init_code},
                  {"capability", (int *)&fake_control.capability},
                  {"busy_devices", &fake_control.busy_devices},
                  {"ptx_code", &fake_control.ptx_code}};
    char path[PATH_MAX];
    char name[32];
    char value[32];
    Dl_info self;
    if (!getenv("FAKE_HAS_SETTINGS") || !dladdr(fields, &self))
        return;
    snprintf(path, sizeof path, "%.*ssettings",
             (int)(path_basename(self.dli_fname) - self.dli_fname), self.dli_fname);
    FILE *file = fopen(path, "re");
    while (file && fscanf(file, "%31s %31s", name, value) == 2)
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (strcmp(name, fields[i].name) == 0)
                *fields[i].field = (int)strtol(value, NULL, 10);
    if (file)
        fclose(file);
}
