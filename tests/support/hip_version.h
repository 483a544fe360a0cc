/* The versions of HIP that the tests know, and the tests that the real ones cannot run. */
#ifndef TESTS_SUPPORT_HIP_VERSION_H
#define TESTS_SUPPORT_HIP_VERSION_H

#include <stdbool.h>

/* 5.2, 6.0, 6.1, 6.3 and 7.0. The last is only the fake. */
enum {
    HIP_VERSION_COUNT = 5
};

/* Learns the version of the real HIP. Returns why it cannot be tested, or null. */
const char *real_hip_probe(void);

/* For this process and the programs that it starts. Call it before HIP starts. */
void fake_hip_become(int index);

int hip_version_index(void);
/* "HIP 6.3" */
const char *hip_name(void);
/* False if the run is not on HIP. */
bool hip_is_before(unsigned major, unsigned minor);

/* Why the real HIP of this run cannot run the test on the stand-in, or null. */
const char *real_hip_skips(const char *test);
/* The name of a test that is listed as skipped, or null after the last. */
const char *real_hip_skipped_name(unsigned index);

#endif
