/* Runs the seeded program of tests/scenario on fatrt and on cudart, and compares how each ends. */
#include "tests/scenario/plan.h"
#include "tests/support/test.h"
#include "util/process/deadline.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    RUNNERS = 12,
    HANG_MS = 30000,
    HANG_IN_EXIT_MS = LONG_KERNEL_MS - 1000,
    /* Far more than the noise between two exits, and far less than a wait for the long kernel. */
    LATE_MS = 1500,
    /* How often cudart may have to run to lose a race that fatrt has lost. */
    TRIES_ON_CUDART = 20,
    ALWAYS_ON_CUDART = 24 /* the first scenarios run on both sides, however they end on fatrt */
};

struct result {
    int status;      /* of waitpid; -1 after a hang */
    int64_t exit_ms; /* from the program's last step to the end of the process */
};

static long first_seed, last_seed;
static atomic_long next_seed, failures, also_on_cudart, ended_well_on_cudart;

static pid_t spawn(long seed, const char *program, const char *plugin, bool early, int output) {
    char paths[2][PATH_MAX];
    char number[24];
    snprintf(paths[0], PATH_MAX, "%s/%s", built("tests/scenario"), program);
    snprintf(paths[1], PATH_MAX, "%s/%s.so", built("tests/scenario"), plugin);
    snprintf(number, sizeof number, "%ld", seed);
    char *argv[] = {
        "env", early ? "FATRT_INIT=early" : "FATRT_INIT=lazy", paths[0], number, paths[1], NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t alarm;
    pid_t child = 0;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &alarm);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    CHECK(!posix_spawnp(&child, "env", &actions, &attributes, argv, environ), "cannot spawn");
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

static struct result run(long seed, const char *program, const char *plugin, bool early) {
    int ends[2];
    int64_t ending_began = 0;
    struct result result = {0};
    CHECK(pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0, "no pipe");
    pid_t child = spawn(seed, program, plugin, early, ends[1]);
    int64_t deadline = clock_now() + HANG_MS * MILLISECOND;
    for (unsigned pauses = 9; waitpid(child, &result.status, WNOHANG) == 0;) {
        if (!ending_began && read(ends[0], &ending_began, sizeof ending_began) > 0)
            deadline = ending_began + HANG_IN_EXIT_MS * MILLISECOND;
        if (!pause_before(deadline, &pauses)) {
            kill(-child, SIGKILL);
            waitpid(child, NULL, 0);
            result.status = -1;
            break;
        }
    }
    if (ending_began)
        result.exit_ms = (clock_now() - ending_began) / MILLISECOND;
    close(ends[0]);
    close(ends[1]);
    return result;
}

static struct result on_fatrt(long seed) {
    struct plan plan = plan_of((uint64_t)seed);
    return run(seed, plan.shared_runtime ? "shared" : "static",
               plan.shared_in_plugin ? "shared" : "static", plan.early_start);
}

static struct result on_cudart(long seed) {
    const char *runtime = fake ? "fake_cudart" : "cudart";
    return run(seed, runtime, runtime, false);
}

/* A busy machine can delay any one exit, so fatrt must be late twice. */
static bool is_worse(long seed, struct result ours) {
    struct result theirs = {0};
    for (int i = 0; i < (ours.status ? TRIES_ON_CUDART : 1) && !theirs.status; i++)
        theirs = on_cudart(seed);
    if (theirs.status || (!ours.status && ours.exit_ms <= theirs.exit_ms + LATE_MS)) {
        fprintf(stderr, "scenario %ld: status %d after %ld ms, and on cudart %d after %ld ms\n",
                seed, ours.status, ours.exit_ms, theirs.status, theirs.exit_ms);
        also_on_cudart += ours.status != 0;
        return false;
    }
    struct result again = ours.status ? ours : on_fatrt(seed);
    return again.status || again.exit_ms > theirs.exit_ms + LATE_MS;
}

static void *run_scenarios(void *unused) {
    for (long seed; (seed = next_seed++) <= last_seed;) {
        struct result ours = on_fatrt(seed);
        if (seed < first_seed + ALWAYS_ON_CUDART)
            ended_well_on_cudart += on_cudart(seed).status == 0;
        if ((ours.status || ours.exit_ms > LATE_MS) && is_worse(seed, ours)) {
            fprintf(stderr, "FATRT_TEST_SEED=%ld fails: status %d after %ld ms\n", seed,
                    ours.status, ours.exit_ms);
            failures++;
        }
    }
    return unused;
}

static void compare(long count) {
    pthread_t runners[RUNNERS];
    count = number_setting("FATRT_TEST_SCENARIOS", count);
    next_seed = first_seed = number_setting("FATRT_TEST_SEED", 1);
    last_seed = first_seed + count - 1;
    setenv("SCENARIO_IMAGE", kernels_path(), 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (size_t i = 0; i < RUNNERS; i++)
        ck_assert(!pthread_create(&runners[i], NULL, run_scenarios, NULL));
    for (size_t i = 0; i < RUNNERS; i++)
        pthread_join(runners[i], NULL);
    ck_assert_msg(failures == 0, "%ld of %ld scenarios end worse than on cudart", failures, count);
    /* Else the comparison could not fail. */
    ck_assert_int_ge(2 * ended_well_on_cudart, count < ALWAYS_ON_CUDART ? count : ALWAYS_ON_CUDART);
    ck_assert_int_le(also_on_cudart, fake ? 0 : 1 + count / 5);
}

TEST(scenarios_end_as_on_the_fake_cudart, FAKE) {
    compare(400);
}

/* No scenario ends badly on the fake cudart, so none may here. */
TEST(scenarios_end_well_on_hip_and_on_the_host, FAKE_HIP | HOST) {
    long count = number_setting("FATRT_TEST_SCENARIOS", 60);
    first_seed = number_setting("FATRT_TEST_SEED", 1);
    for (long seed = first_seed; seed < first_seed + count; seed++) {
        int status = on_fatrt(seed).status;
        CHECK(status == 0, "FATRT_TEST_SEED=%ld fails: status %d", seed, status);
    }
}

TEST_WITH(scenarios_end_as_on_cudart, GPU, 1, "NVCC") {
    compare(ALWAYS_ON_CUDART);
}
