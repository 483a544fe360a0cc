/* Gives the same inputs to two sessions of clang-repl in turn, through named pipes, and times their
 * responses. usage: take_turns TO_STOCK FROM_STOCK TO_OURS FROM_OURS */
#include "bench/bench.h"

enum {
    PAIRS = 101,
    ROUNDS = 2 * PAIRS
};

struct session {
    FILE *to, *from;
};

/* The launch has an input of its own, or the stock session would skip its work. */
static double time_round(const struct session *session, int round) {
    char line[64];
    int64_t started = clock_now();
    fprintf(session->to,
            "__global__ void k%d(int *p) { *p = %d; }\n"
            "k%d<<<1, 1>>>(buffer); cudaDeviceSynchronize(); puts(\"done\"); fflush(stdout);\n",
            round, round, round);
    if (fflush(session->to) != 0 || !fgets(line, sizeof line, session->from))
        exit(1);
    return (double)(clock_now() - started) / 2e6;
}

int main(int argc, char **argv) {
    static double times[2][ROUNDS];
    static double ratios[PAIRS];
    static struct session sessions[2];
    for (int i = 0; i < 2; i++) {
        if (argc != 5 || !(sessions[i].to = fopen(argv[1 + 2 * i], "w")) ||
            !(sessions[i].from = fopen(argv[2 + 2 * i], "r")))
            return 1;
        fputs("#include <stdio.h>\nint *buffer; cudaMalloc((void **)&buffer, sizeof(int));\n",
              sessions[i].to);
    }
    for (int round = 0; round < ROUNDS; round++)
        for (int turn = round; turn < round + 2; turn++)
            times[turn % 2][round] = time_round(&sessions[turn % 2], round);
    /* Going first has a cost of its own, so each session goes first once in two rounds. */
    for (int round = 0; round < ROUNDS; round += 2)
        ratios[round / 2] =
            (times[1][round] + times[1][round + 1]) / (times[0][round] + times[0][round + 1]);
    printf("  an input: alone %.2f ms  with the preload %.2f ms  %.3f\n", median(times[0], ROUNDS),
           median(times[1], ROUNDS), median(ratios, PAIRS));
    for (int i = 0; i < 2; i++) {
        fclose(sessions[i].to);
        while (fgetc(sessions[i].from) != EOF) {
        }
    }
    return 0;
}
