/* The libFuzzer target for what `fatrt doctor` reads as the dynamic loader does. */
#include "tools/cli/doctor/loader/dynamic_segment.h"
#include "tools/cli/doctor/loader/gpu_libraries.h"
#include "tools/cli/doctor/loader/loader_cache.h"
#include "util/blob.h"
#include "util/process/search_path.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static volatile size_t touched; /* so that the sanitizer sees what the readers hand out */

static void read_name(const char *name) {
    char path[PATH_MAX];
    struct search_path directories = search_path_of(name, name);
    touched += library_major(name) + library_vendor(name) + runtime_vendor(name);
    for (int i = 0; i < 8 && search_path_next(&directories, name, path); i++)
        touched += strlen(path);
}

/* No seed is a cache, so each input is read as what follows the magic. */
static void read_cache(struct span bytes) {
    struct blob whole = {0};
    blob_append(&whole, span_of_string("glibc-ld.so.cache1.1"));
    blob_append(&whole, bytes);
    struct loader_cache cache = loader_cache_of(blob_span(&whole));
    for (const char *path; (path = loader_cache_next(&cache, ""));)
        touched += strlen(path);
    blob_free(&whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct elf_frame frame;
    struct text why;
    text_clear(&why);
    read_cache(span_at_most((struct span){data, size}, 4096));
    if (!elf_frame_open((struct span){data, size}, &frame, &why))
        return 0;
    struct dynamic_segment segment = dynamic_segment_of(&frame);
    uint64_t tag = 0;
    touched += has_interpreter(&frame);
    for (const char *name; (name = dynamic_segment_next(&segment, &tag));)
        read_name(name);
    return 0;
}
