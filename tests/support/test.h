/* Declares the test macros and the helpers that all suites share. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include "tests/support/driver.h"
#include "tests/support/hip_version.h"
#include "util/blob.h"
#include "util/text.h"

#include "kernels.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>

/* What a run of the tests has for a device. Each test says where it applies. */
enum mode {
    PLAIN = 1, /* none */
    HOST = 2,
    FAKE = 4,
    GPU = 8,
    FAKE_HIP = 16,
    COMPILERS = 32, /* none; these drive the GPU compilers, which cannot link a sanitized build */
    PACKAGES = 64,  /* the host; these build and install the project */
    REAL_HIP = 128, /* AMD's libraries, on the stand-in for their kernel driver */
    CUDA = FAKE | GPU,
    HIP = FAKE_HIP | REAL_HIP,
    ANY_FAKE = FAKE | FAKE_HIP,
    ANY_GPU = CUDA | HIP,
    ANY_BACKEND = HOST | ANY_GPU
};

/* For a test that breaks its stack, forbids the allocator, or puts our libraries in programs
 * without the sanitizer. gcov's instrumentation counts as one. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(WITH_GCOV)
#define UNSANITIZED(modes) 0
#else
#define UNSANITIZED(modes) (modes)
#endif

/* For the shell. gcov would write a part of its counts, which spoils those of the other tests. */
#define LIMIT_FILE_SIZE(blocks) "export GCOV_PREFIX=/dev/null; ulimit -f " #blocks "; "

extern enum mode mode;

/* "cuda", "hip" or "host" */
const char *backend_name(void);

struct test {
    struct test *next;
    const char *file;
    const TTest *const *body;
    unsigned modes;
    int cases;         /* it runs once for each `_i` below this */
    const char *needs; /* a variable that must be set, such as a tool's path; or null */
};

void test_register(struct test *test);

/* Each test runs in a process of its own, with a time limit. */
#define TEST_WITH(name, modes, cases, needs)                                                       \
    static void name##_body(int _i);                                                               \
    START_TEST(name) {                                                                             \
        name##_body(_i);                                                                           \
    }                                                                                              \
    END_TEST                                                                                       \
    __attribute__((constructor)) static void name##_register(void) {                               \
        static const TTest *body;                                                                  \
        static struct test test = {NULL, __FILE__, &body, modes, cases, needs};                    \
        body = name;                                                                               \
        test_register(&test);                                                                      \
    }                                                                                              \
    static void name##_body(int _i __attribute__((unused)))
#define TEST_EACH(name, modes, cases) TEST_WITH(name, modes, cases, NULL)
#define TEST(name, modes) TEST_EACH(name, modes, 1)

/* For what differs by HIP's version. It runs on the real HIP, and on the fake as each version in
 * turn. */
#define HIP_TEST_EACH(name, cases)                                                                 \
    static void name(int _i);                                                                      \
    TEST_EACH(name##_on_the_fake, FAKE_HIP, HIP_VERSION_COUNT *(cases)) {                          \
        fake_hip_become(_i % HIP_VERSION_COUNT);                                                   \
        name(_i / HIP_VERSION_COUNT);                                                              \
    }                                                                                              \
    TEST_EACH(name##_on_the_real_one, REAL_HIP, cases) {                                           \
        name(_i);                                                                                  \
    }                                                                                              \
    static void name(int _i __attribute__((unused)))
#define HIP_TEST(name) HIP_TEST_EACH(name, 1)

/* Unlike ck_assert, these write nothing while they pass, so they suit loops and threads. */
#define CHECK(condition, ...) ((condition) ? (void)0 : ck_abort_msg(__VA_ARGS__))
#define EXPECT(call, wanted) expect_status(call, wanted, #call, __FILE__, __LINE__)
#define OK(call) EXPECT(call, FATRT_OK)
#define RAW(call) expect_zero(raw.call, #call, __FILE__, __LINE__)
#define CONTAINS(text, part) expect_part(text, part, __FILE__, __LINE__)
#define ERROR_CONTAINS(part) CONTAINS(fatrt_error_message(), part)

void expect_status(fatrt_status got, fatrt_status wanted, const char *what, const char *file,
                   int line);
void expect_zero(int code, const char *what, const char *file, int line);
void expect_part(const char *text, const char *part, const char *file, int line);

/* What a child process did: its exit status, or 128 plus its signal, and all that it printed. */
struct outcome {
    int status;
    long peak_mebibytes; /* resident, in it or in the largest process that it waited for */
    char output[8192];
};

/* Runs `body` in a child, which then calls exit. The result lasts until the next such call. */
const struct outcome *in_child(void (*body)(int), int argument);

/* Runs a command with sh, in this test's own empty directory. The environment has $ROOT (the source
 * tree), $BUILD, $IMAGES, $FATRT, $CC, $CXX and $LIBS. */
const struct outcome *shell(const char *format, ...) PRINTF_LIKE(1);

#define ENDS(outcome, status, output) expect_outcome(outcome, status, output, __FILE__, __LINE__)
/* The same, but the output need only contain the part, whatever the status. */
#define SHOWS(status, part, outcome) expect_shown(status, part, outcome, __FILE__, __LINE__)
void expect_shown(int status, const char *part, const struct outcome *outcome, const char *file,
                  int line);
#define QUIETLY(...) ENDS(shell(__VA_ARGS__), 0, "")
void expect_outcome(const struct outcome *outcome, int status, const char *output, const char *file,
                    int line);

/* The end of a command that links the runtime. */
const char *runtime_flags(bool shared);
/* What links a program to the vendor's library of this run. */
const char *driver_flag(void);

/* A path under the build directory or the source tree. It lasts until the next such call. */
const char *built(const char *name);
const char *source(const char *name);

/* A file's bytes, with a NUL after them. They are never freed. */
struct span read_file(const char *path);
void write_file(const char *path, struct span bytes);

/* Device 0's primary context on the backend of this run. */
fatrt_context primary(void);
fatrt_kernel kernel_of(fatrt_module module, fatrt_context context, const char *name);
fatrt_buffer new_buffer(fatrt_context context, size_t size);
fatrt_stream new_stream(fatrt_context context); /* non-blocking */
fatrt_event new_event(fatrt_context context);
void *address_of(fatrt_buffer buffer);
int read_int(fatrt_buffer buffer);
fatrt_stats stats(void);
/* The test kernels for the backend of this run, to be loaded at run time. */
const char *kernels_path(void);
/* Likewise the sample's kernel that has an assertion. */
const char *lookup_path(void);
fatrt_module load_kernels(fatrt_context context);

/* A launch of one thread. */
fatrt_launch one_thread(fatrt_stream stream, void *const *args, size_t arg_count);
fatrt_status launch_set(fatrt_kernel set, fatrt_context context, fatrt_stream stream, void *out,
                        int value);
/* Runs the module's `set`, and returns what it stored: `value` plus the module's `bias`. */
int run_set(fatrt_module module, fatrt_context context, int value);
void launch_slow(fatrt_module module, fatrt_context context, fatrt_stream stream,
                 uint32_t milliseconds);
/* Launches a kernel that traps, without waiting for it. */
void launch_fault(fatrt_context context);

bool has_sm_90(void); /* or later; true without a real GPU */

int64_t milliseconds_now(void);
/* The number in an environment variable, or `fallback` if that is not set. */
long number_setting(const char *name, long fallback);

/* Each allocation in fatrt decrements this, and the one that brings it to 0 fails. */
extern _Atomic long allocation_countdown;
extern _Atomic long allocation_count;

/* If set, access() on a path under /dev fails with this for the library, or succeeds for 0. */
extern const int *device_file_error;

/* After a shutdown, checks that the fake driver has nothing left. */
void expect_no_leaks(void);
/* For a test that leaves driver objects behind on purpose. */
void allow_leaks(void);

#endif
