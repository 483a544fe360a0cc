/* The libFuzzer target for the rewriter behind `fatrt prune`. */
#ifndef TESTS_FUZZ_REWRITER_H
#define TESTS_FUZZ_REWRITER_H

#include "util/span.h"

/* Returns false for bytes in which no GPU code is found. */
bool fuzz_rewriter(struct span bytes);

#endif
