// Prints sums from before main and from within it.
#include "tables.h"

#include <stdio.h>

static const int squares = sum_of_squares(10);

int main() {
    printf("before main: %d %d\n", squares, total);
    printf("in main: %d %d\n", sum_of_squares(10), sum_up_to(100));
}
