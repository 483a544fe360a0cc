/* The versions of HIP that the tests know, and the tests that the real ones cannot run. */
#include "tests/support/test.h"

#include <unistd.h>

/* As major * 10 + minor. */
static const unsigned versions[HIP_VERSION_COUNT] = {52, 60, 61, 63, 70};
static int current = HIP_VERSION_COUNT - 1;

#define ABORTS 52, 63, "it needs an error after a fault, and this HIP aborts"
#define NO_CAPTURE 52, 52, "HIP 5.2 does not capture a module's launch"
#define NO_REUSE 52, 52, "after a reset, HIP 5.2 does not hand the old address out again"

static const struct {
    const char *test;
    unsigned first, last; /* versions */
    const char *reason;
} skips[] = {
    {"every_call_after_a_failed_assertion_gives_its_message", ABORTS},
    {"failure_on_a_stream_is_returned_by_its_wait", ABORTS},
    {"callback_hears_once_and_never_inside_a_teardown_scope", ABORTS},
    {"exit_prints_a_fault_that_nobody_waited_for", ABORTS},
    {"each_cleanup_after_a_trap", ABORTS},
    {"fault_ends_the_process_with_one_message_unless_told_to_go_on", ABORTS},
    {"arming_does_not_ruin_a_capture_and_serves_its_graph", NO_CAPTURE},
    {"graph_capture_survives_a_first_launch_and_releases", NO_CAPTURE},
    {"graph_runs_what_was_captured", NO_CAPTURE},
    {"graph_keeps_its_modules_and_refuses_to_launch_without_its_buffers", NO_CAPTURE},
    {"graph_runs_after_its_plugin_is_closed", NO_CAPTURE},
    {"capture_ends_cleanly_in_every_way", NO_CAPTURE},
    {"open_capture_at_exit", NO_CAPTURE},
    {"open_capture_at_a_reset", NO_CAPTURE},

    {"stale_buffer_free_leaves_its_successor_intact", NO_REUSE},
    {"stale_free_is_found_when_the_new_buffer_is_used_on_hip", NO_REUSE},
    {"cooperative_launch", 52, 52, "HIP 5.2 has no cooperative launch for modules"},
    {"cooperative_launch_on_rocm_works_with_a_cluster_of_zeros_or_ones", 52, 52,
     "HIP 5.2 has no cooperative launch for modules"},
    {"compressed_hip_program_runs", 52, 61, "this HIP reads no compressed bundle"},
    {"hip_library_with_an_emptied_bundle_runs", 52, 60,
     "this HIP runs nothing once a bundle has no code for the GPU, pruned or not"},
    {"pointer_from_hip_get_proc_address_is_watched", 52, 61, "this HIP has no hipGetProcAddress"},
    {"exit_does_not_wait_for_a_thread_that_waits_for_a_persistent_kernel", 63, 63,
     "HIP 6.3 crashes a thread of the program's that waits in it at exit"},
    {"start_up_library_does_not_wait_out_a_persistent_kernel", 63, 63,
     "at exit HIP 6.3 itself waits for the default stream"},
    {"plugin_constructor_may_make_a_first_use_while_another_thread_does", 63, 63,
     "HIP 6.3 itself deadlocks if its first wait is inside dlopen"}};

static void exit_with_version(int unused) {
    int version = 0;
    (void)unused;
    if (raw_open_hip())
        raw_hip.hipRuntimeGetVersion(&version);
    _exit(version / 10000000 * 10 + version / 100000 % 100);
}

const char *real_hip_probe(void) {
    const char *standin = getenv("STANDIN");
    if (!standin || !standin[0])
        return "the stand-in needs the headers of libhsa-runtime-dev";
    unsigned version = (unsigned)in_child(exit_with_version, 0)->status;
    for (current = 0; current < HIP_VERSION_COUNT - 1; current++)
        if (versions[current] == version)
            return NULL;
    return version ? "they know only HIP 5.2, 6.0, 6.1 and 6.3" : "there is no libamdhip64.so";
}

void fake_hip_become(int index) {
    char text[16];
    current = index;
    fake->version = (int)(versions[index] / 10 * 10000000 + versions[index] % 10 * 100000);
    snprintf(text, sizeof text, "%d", fake->version);
    setenv("FAKE_HIP_VERSION", text, 1);
}

int hip_version_index(void) {
    return current;
}

const char *hip_name(void) {
    static char name[32];
    snprintf(name, sizeof name, "HIP %u.%u", versions[current] / 10, versions[current] % 10);
    return name;
}

bool hip_is_before(unsigned major, unsigned minor) {
    return (mode & HIP) && versions[current] < major * 10 + minor;
}

const char *real_hip_skips(const char *test) {
    for (size_t i = 0; mode == REAL_HIP && i < COUNT_OF(skips); i++)
        if (strcmp(skips[i].test, test) == 0 && versions[current] >= skips[i].first &&
            versions[current] <= skips[i].last)
            return skips[i].reason;
    return NULL;
}

const char *real_hip_skipped_name(unsigned index) {
    return index < COUNT_OF(skips) ? skips[index].test : NULL;
}
