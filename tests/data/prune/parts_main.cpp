// Runs the parts from part.cu that it is linked with, and then throws and catches.
#include <cstdio>
#include <initializer_list>

extern "C" {
__attribute__((weak)) void first();
__attribute__((weak)) void second();
__attribute__((weak)) void third();
}

__attribute__((noinline)) static void thrower(int value) {
    throw value;
}

int main() {
    for (auto part : {first, second, third})
        if (part)
            part();
    try {
        thrower(7);
    } catch (int value) {
        std::printf("caught %d\n", value);
    }
}
