/* Makes a typed launch of each kernel of kernels.ptx, as C or as C++, and prints the results. With
 * WRONG_CALLS, it includes that file too. */
#include "typed.h"

#include <stdbool.h>
#include <stdio.h>

struct pair {
    int first, second;
};

static fatrt_context context;
static fatrt_buffer buffer;

static void show(fatrt_status status) {
    int value = 0;
    if (status || fatrt_buffer_read(buffer, 0, &value, sizeof value))
        puts(fatrt_error_message());
    printf("%d ", value);
}

static struct pair make_pair(int second) {
    struct pair pair = {0, second};
    return pair;
}

int main(void) {
    void *address = NULL;
    if (fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context) ||
        fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof(int), &buffer) ||
        fatrt_buffer_address(buffer, &address))
        return puts(fatrt_error_message());
    const fatrt_launch one = *FATRT_LAUNCH(.grid = {1}, .block = {1});
    const struct pair pair = {0, 20};
    const float reals[2] = {0, 0};
    const short half = -4000;
    int *out = (int *)address;
    int counter = 5;
    show(typed_launch_mark_int_ptr(context, FATRT_LAUNCH(.grid = {1}, .block = {1}), out));
    show(typed_launch_mark_unsigned_int_ptr(context, &one, address));
    show(typed_launch_math_sum_float_4(context, &one, out, reals, 300.0F, pair, true, half,
                                       UINT64_C(50000) << 32));
    show(typed_launch_math_sum_float_4(context, &one, out, NULL, 1.0F, make_pair(counter++), 256,
                                       (char)2, 7));
    show(typed_launch_plain(context, &one, out, -half, 20.0F, counter));
    show(typed_launch_plain(context, &one, (uint64_t)out, (short)-1, 20.0, 3U));
#ifdef WRONG_CALLS
#include WRONG_CALLS
#endif
    return fatrt_buffer_free(buffer) != FATRT_OK;
}
