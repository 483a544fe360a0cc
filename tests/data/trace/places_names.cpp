/* Crashes under a function whose mangled name has about 2,000 bytes, as PyTorch's kernels have. */
#include <utility>

extern "C" int cuInit(unsigned flags);

static int *volatile nowhere;

template <int> struct padding_for_the_name {};
struct telling_functor {};

template <typename... Types> void elementwise(int *out, Types...) {
    *out = 1;
}

template <int... Numbers> static void launch(std::integer_sequence<int, Numbers...>) {
    elementwise(nowhere, padding_for_the_name<Numbers>{}..., telling_functor{});
}

int main(int, char **) {
    cuInit(0);
    launch(std::make_integer_sequence<int, 160>{});
}
