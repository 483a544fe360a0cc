/* Tests the lookup of kernels by their C++ names. */
#include "fatbin/format/elf_frame.h"
#include "tests/support/test.h"

#include <fatrt/embedded.h>

#define SUM "_ZN4math3sumIfLi4EEEvPiPKT_S2_4Pairbsm"

static fatrt_bytes section(const struct elf_frame *object, const char *name) {
    struct span bytes = elf_frame_section(object, name);
    return (fatrt_bytes){bytes.data, bytes.size};
}

/* If it were linked into this program, every test would have one more module. */
static fatrt_module typed_module(void) {
    static fatrt_embedded descriptor = {.struct_size = sizeof descriptor, .name = "typed"};
    struct elf_frame object;
    struct text why;
    text_clear(&why);
    if (!descriptor.manifest.size) {
        ck_assert(elf_frame_open(read_file(built("tests/typed.o")), &object, &why));
        descriptor.manifest = section(&object, ".fatrt_manifest");
        descriptor.cuda = section(&object, ".nv_fatbin");
        descriptor.host = section(&object, ".fatrt_host");
    }
    return fatrt_embedded_module(&descriptor);
}

static void finds(fatrt_module module, const char *name, const char *symbol) {
    CHECK(kernel_of(module, primary(), name).id == kernel_of(module, primary(), symbol).id,
          "\"%s\" is not %s", name, symbol);
}

static void refuses(fatrt_module module, const char *name, const char *message) {
    fatrt_kernel kernel;
    EXPECT(fatrt_module_kernel(module, primary(), name, &kernel), FATRT_ERROR_NOT_FOUND);
    ERROR_CONTAINS(message);
}

TEST(embedded_kernel_is_found_as_people_type_it, HOST | CUDA) {
    static const char *const sums[] = {
        "void math::sum<float, 4>(int*, float const*, float, Pair, bool, short, unsigned long)",
        "math::sum<float,4>(int*,floatconst*,float,Pair,bool,short,unsignedlong)",
        "sum(int *, const float *__restrict__, float, Pair, bool, int16_t, size_t)",
        " void math :: sum < float, 4 > ",
        "sum<float, 4u>",
        "math::sum",
        "sum"};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        finds(typed_module(), sums[i], SUM);
    finds(typed_module(), "mark(int*)", "_Z4markPi");
    finds(typed_module(), "void mark (unsigned *)", "_Z4markPj");
}

TEST(ambiguous_or_wrong_name_is_explained, HOST) {
    static const char *const wrong[] = {
        "",       "(",         ">",         "::", "um", "other::sum", "sum<float, 5>",
        "mark()", "mark(int)", "plain(int)"};
    refuses(typed_module(), "mark",
            "ambiguous.\nGive one of these:\n  mark(int*)\n  mark(unsigned int*)");
    refuses(typed_module(), "mark(unsigned long*)", "The nearest name is mark(unsigned int*).");
    refuses(typed_module(), "summ", "The nearest name is void math::sum<float, 4>(");
    refuses(typed_module(), "plane", "The nearest name is plain.");
    refuses(typed_module(), "unrelated", ".\nIt has mark(int*), mark(unsigned int*), void math");
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        refuses(typed_module(), wrong[i], "no kernel");
}

TEST(loaded_kernel_is_found_by_its_name_without_types, HOST | CUDA) {
    fatrt_module module;
    OK(fatrt_module_load_file(primary(),
                              mode == HOST ? built("tests/typed_host.so")
                                           : source("tests/data/typed/kernels.ptx"),
                              NULL, &module));
    finds(module, "math::sum", SUM);
    refuses(module, "mark", "ambiguous.\nGive one of these:\n  _Z4markP");
    refuses(module, "math::sum<int, 4>", "one of these:\n  " SUM);
    refuses(module, "math", "no kernel");
    refuses(module, "::math", "no kernel");
}
