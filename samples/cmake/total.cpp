// A shared library's global, which the GPU computes.
#include "tables.h"

const int total = sum_up_to(100);
