/* Tests which launches `fatrt trace` names after a fault, with and without --blame. */
#include "tests/support/traced.h"

#define FAULT(name, modes) EACH_LINKAGE(name, "faults", modes)

static void expect_guilty_alone(const struct outcome *outcome) {
    REPORTS(outcome, "first-fault", "only one launch had not finished",
            "kernel through_shared on stream 0x", "grid (1, 1, 1), block (1, 1, 1), 1024 bytes",
            "launch_guilty (faults_", "/faults.c:", " 1 finding in");
    NEVER_SAYS(outcome, "not seen");
    if (mode & CUDA)
        CONTAINS(outcome->output, ", 987656\n");
    QUIETLY("! $FATRT report log | sed '/^note: /,$d' | grep launch_innocent");
}

FAULT(one_of_300_launches_is_named_alone, CUDA | FAKE_HIP) {
    expect_guilty_alone(mistake("--blame", program, "one_stream"));
}

TEST(launch_is_named_on_hip_whether_it_aborts_or_not, HIP) {
    const struct outcome *outcome = mistake("--blame", "$W/mistakes_hip", "fault");
    REPORTS(outcome, "first-fault", "only one launch", "kernel fault on stream",
            "where:  fault (mistakes_hip)");
    NEVER_SAYS(outcome, "kernel empty on");
}

FAULT(launch_is_named_after_threads_have_shared_its_stream, FAKE | GPU) {
    expect_guilty_alone(mistake("--blame", program, "after_threads"));
}

FAULT(launch_is_named_after_many_streams_and_a_reset, FAKE | GPU) {
    expect_guilty_alone(mistake("--blame", program, "after_many_streams"));
}

FAULT(each_busy_stream_has_one_suspect, CUDA) {
    const struct outcome *outcome = mistake("--blame", program, "beside_a_slow_kernel");
    REPORTS(outcome, "first-fault", "it is one of these launches", "kernel slow on stream",
            "arguments: 2000\n", "kernel through_shared on stream", "launch_guilty",
            "add CUDA_LAUNCH_BLOCKING=1");
    NEVER_SAYS(outcome, "kernel empty");
}

FAULT(graph_is_named_and_its_capture_is_undisturbed, CUDA) {
    const struct outcome *outcome = mistake("--blame", program, "in_a_graph");
    REPORTS(outcome, "first-fault", "only one launch", "graph 0x", "where:  replay");
    NEVER_SAYS(outcome, "through_shared");
}

FAULT(launch_that_was_waited_for_is_no_suspect, CUDA | FAKE_HIP) {
    const struct outcome *outcome = mistake("", program, "after_waits");
    REPORTS(outcome, "first-fault", "kernel through_shared on stream", "kernel empty on stream",
            "fatrt trace --blame");
    NEVER_SAYS(outcome, "kernel set");
}

TEST_WITH(launch_is_named_on_either_default_stream, GPU, 2, "NVCC") {
    REPORTS(mistake("--blame", _i ? "$W/faults_perthread" : "$W/faults_static", "default_stream"),
            "first-fault", "only one launch", ", 987656\n",
            _i ? "on a thread's default stream" : "on the default stream");
}

/* The fake gives the error at the next call, and not at the launch itself. */
TEST_WITH(launch_that_blocks_is_the_only_suspect, GPU, 4, "NVCC") {
    setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    const struct outcome *outcome = mistake(
        _i / 2 ? "--blame" : "", _i % 2 ? "$W/faults_shared" : "$W/faults_static", "four_streams");
    REPORTS(outcome, "first-fault", "only one launch", "launch_guilty");
    NEVER_SAYS(outcome, "LAUNCH_BLOCKING");
}

TEST(markers_are_not_trusted_with_core_dumps, FAKE) {
    REPORTS(traced("--blame",
                   "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1 $W/faults_linked one_stream wrong $K"),
            "first-fault", "171 times", "not seen: which launches finished");
}

/* $BLAME_RUNS runs, several at a time, of which each must name the guilty launch among at most as
 * many as there are streams. */
TEST_WITH(guilty_launch_is_named_in_every_run, GPU, 2, "NVCC") {
    QUIETLY(WATCHING "export W K; runs=${BLAME_RUNS:-8}; seq $runs | xargs -P 8 -I@ sh -c '$FATRT "
                     "trace --blame -- $W/faults_static %s wrong $K 2>said.@' && "
                     "for n in $(seq $runs); do grep -q ', 987656$' said.$n && test $(grep -c "
                     "'^  *kernel .* on stream' said.$n) -le %d || ! cat said.$n || exit; done",
            _i ? "four_streams" : "one_stream", _i ? 4 : 1);
}
