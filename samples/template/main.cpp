// Launches two instances of a kernel template from plain C++, and checks their results.
//   nvcc -ptx apply.cu && fatrt embed --name lines -o lines.o apply.ptx
//   c++ -I. main.cpp lines.o $(pkg-config --cflags --libs fatrt) -o lines
#include "line.h"
#include "lines.h"

#include <cstdio>
#include <cstdlib>

constexpr unsigned count = 256;

struct Data {
    int whole[count];
    double real[count];
};

static void check(fatrt_status status) {
    if (status == FATRT_OK)
        return;
    std::fprintf(stderr, "%s\n", fatrt_error_message());
    std::exit(1);
}

int main() {
    Data data;
    for (int i = 0; i < int{count}; i++)
        data.real[i] = data.whole[i] = i;

    fatrt_context context;
    fatrt_buffer buffer;
    void *address = nullptr;
    check(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context));
    check(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof data, &buffer));
    check(fatrt_buffer_write(buffer, 0, &data, sizeof data));
    check(fatrt_buffer_address(buffer, &address));
    auto *on_gpu = static_cast<Data *>(address);

    // Each instance has a function. The other's array or Line would not compile here.
    const fatrt_launch launch = *FATRT_LAUNCH(.grid = {count / 64}, .block = {64});
    check(lines_launch_math_apply_int(context, &launch, on_gpu->whole, count, Line<int>{3, 1}));
    check(lines_launch_math_apply_double(context, &launch, on_gpu->real, count,
                                         Line<double>{0.5, 2}));
    check(fatrt_buffer_read(buffer, 0, &data, sizeof data));
    check(fatrt_buffer_free(buffer));

    // For the other calls on a kernel, look it up by its C++ name.
    fatrt_kernel kernel;
    size_t params = 0;
    check(fatrt_module_kernel(lines_module(), context, "math::apply<double>", &kernel));
    check(fatrt_kernel_params(kernel, context, nullptr, 0, &params));

    for (int i = 0; i < int{count}; i++)
        if (data.whole[i] != 3 * i + 1 || data.real[i] != 0.5 * i + 2) {
            std::fprintf(stderr, "value %d is wrong: %d and %g\n", i, data.whole[i], data.real[i]);
            return 1;
        }
    std::printf("ok: two instances with %zu parameters\n", params);
    return 0;
}
