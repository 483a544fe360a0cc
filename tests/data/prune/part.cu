// One part of a program for CUDA or HIP. PART names the function that runs its kernel. It uses no
// header, since those take most of a compiler's time.
#ifdef __clang__
#include "../image_sources/bare.h"
#endif

#ifdef __HIP__
#define API(name) hip##name
#else
#define API(name) cuda##name
#endif

#ifdef __clang__
extern "C" int API(Malloc)(void **, unsigned long);
extern "C" int API(Memcpy)(void *, const void *, unsigned long, int);
typedef int API(MemcpyKind);
#endif
extern "C" int printf(const char *, ...);

#define JOIN(left, right) left##right
#define NAMED(left, right) JOIN(left, right)

// Each image takes several pages, even if it is compressed.
struct Table {
    unsigned words[3000];
    constexpr Table() noexcept : words() {
        unsigned word = SEED;
        for (unsigned &next : words)
            next = word = word * 1664525 + 1013904223;
    }
};

__device__ Table NAMED(PART, _table);

__global__ void NAMED(PART, _kernel)(unsigned *out, unsigned index) {
    *out = NAMED(PART, _table).words[index];
}

extern "C" void PART() {
    void *out = nullptr;
    unsigned index = 2999;
    unsigned word = 0;
    void *args[] = {&out, &index};
    int error = API(Malloc)(&out, sizeof word);
    if (!error)
        error = API(LaunchKernel)((const void *)NAMED(PART, _kernel), dim3{1, 1, 1}, dim3{1, 1, 1},
                                  args, 0, nullptr);
    if (!error)
        error = API(Memcpy)(&word, out, sizeof word, (API(MemcpyKind))2);
    constexpr Table expected;
    printf("%d %s\n", SEED, error ? "failed" : word == expected.words[index] ? "right" : "wrong");
}
