/* Writes the sources of a program whose GPU code a seed decides. */
#include "tests/support/generated.h"

#include "tests/support/draw.h"

#include <fatrt/inspect.h>

/* Every GPU runs the first, and only sm_100 the last. */
static const struct {
    unsigned number;
    const char *suffix;
} targets[] = {{60, ""}, {75, ""}, {80, ""}, {86, ""}, {90, ""}, {120, ""}, {100, "a"}};

static int bias_of(unsigned container, unsigned target) {
    return (int)((container + 1) * 1000 + targets[target].number);
}

int generated_bias(const struct generated *program, unsigned index, unsigned capability) {
    int bias = 0;
    for (unsigned i = 0; i < COUNT_OF(targets); i++)
        if ((program->containers[index].targets >> i & 1) &&
            (targets[i].suffix[0] ? targets[i].number == capability
                                  : targets[i].number <= capability))
            bias = bias_of(index, i);
    return bias;
}

/* A comment gives it its size, and decides how well it compresses. */
static void add_image(const struct generated *program, unsigned index, unsigned target,
                      fatrt_pack *pack) {
    static const unsigned pages[] = {0, 0, 1, 1, 3, 9, 9, 100};
    unsigned limit = pages[draw(program->random, COUNT_OF(pages))] * program->page_size;
    unsigned variety = 1 + draw(program->random, 26);
    char *ptx = NULL;
    size_t size = 0;
    fatrt_file *file = NULL;
    FILE *out = open_memstream(&ptx, &size);
    fprintf(out,
            ".version 8.7\n.target sm_%u%s\n.address_size 64\n"
            ".visible .global .align 4 .u32 bias = %d;\n"
            ".visible .entry set(.param .u64 out, .param .u32 value) {\n"
            ".reg .u32 %%b; .reg .u64 %%p; ld.param.u64 %%p, [out];\n"
            "ld.global.u32 %%b, [bias]; st.u32 [%%p], %%b; ret; }\n// ",
            targets[target].number, targets[target].suffix, bias_of(index, target));
    for (unsigned left = draw(program->random, 1 + (limit < 1 << 20 ? limit : 1 << 20)); left--;)
        putc_unlocked((int)('A' + draw(program->random, variety)), out);
    CHECK(fputc('\n', out) > 0 && fclose(out) == 0, "no memory");
    OK(fatrt_file_open_memory(ptx, size, 0, &file));
    OK(fatrt_pack_add(pack, file));
    fatrt_file_close(file);
    free(ptx);
}

static void write_fatbin(struct generated *program, unsigned index) {
    static const fatrt_compression compressions[] = {FATRT_COMPRESSION_NONE, FATRT_COMPRESSION_LZ4,
                                                     FATRT_COMPRESSION_ZSTD};
    struct generated_container *container = &program->containers[index];
    fatrt_pack *pack = NULL;
    const void *data = NULL;
    char name[32];
    OK(fatrt_pack_open(&pack));
    for (unsigned i = 0; i < COUNT_OF(targets); i++)
        if (container->targets >> i & 1)
            add_image(program, index, i, pack);
    OK(fatrt_pack_bytes(pack, compressions[draw(program->random, 3)], &data, &container->size));
    snprintf(name, sizeof name, "%u.fatbin", index);
    write_file(name, (struct span){data, container->size});
    fatrt_pack_close(pack);
}

static void write_definition(const struct generated_container *container, unsigned n, FILE *out) {
    bool is_exported = container->reach == BY_EXPORT;
    fprintf(out,
            "__asm__(\".pushsection %s\\n.balign 8\\n.%s code%u\\n.type code%u, %%object\\n"
            "code%u: .incbin \\\"%u.fatbin\\\"\\n.size code%u, . - code%u\\n.popsection\");\n"
            "extern const char code%u[] __attribute__((visibility(\"%s\")));\n",
            container->reach == IN_RODATA ? ".rodata"
            : container->reach == IN_DATA ? ".data"
                                          : ".nv_fatbin, \\\"a\\\"",
            is_exported ? "globl" : "local", n, n, n, n, n, n, n,
            is_exported ? "default" : "hidden");
    if (container->has_wrapper)
        fprintf(out,
                "static struct { int magic, version; const char *volatile code, *unused; } "
                "wrapper%u __attribute__((section(\".nvFatBinSegment\"), aligned(8))) = "
                "{0x466243b1, 1, code%u};\n",
                n, n);
}

/* What does not go through the wrapper reads the container's whole size as it was compiled. */
static void write_use(const struct generated_container *container, unsigned n, FILE *out) {
    unsigned distance = container->reach == BY_INNER_POINTER ? 80 : 0;
    if (container->has_wrapper)
        fprintf(out, "report(%u, wrapper%u.code, 0);\n", 2 * n, n);
    if (container->reach == BY_POINTER || container->reach == BY_INNER_POINTER)
        fprintf(out,
                "static const char *volatile pointer%u = code%u + %u;\n"
                "report(%u, pointer%u - %u, %zu);\n",
                n, n, distance, 2 * n + 1, n, distance, container->size);
    else if (container->reach == BY_CODE_AT_HEADER)
        fprintf(
            out,
            "require_equal(*(const long *)(code%u + 8), *(const long *)(wrapper%u.code + 8));\n", n,
            n);
    else if (container->reach == BY_CODE || container->reach == IN_RODATA ||
             container->reach == IN_DATA)
        fprintf(out, "report(%u, code%u, %zu);\n", 2 * n + 1, n, container->size);
}

static FILE *start_source(const char *name) {
    FILE *out = fopen(name, "w");
    CHECK(out, "cannot write %s", name);
    fputs("void require(int), require_equal(long, long), report(int, const char *, unsigned long), "
          "report_module(void ());\n",
          out);
    return out;
}

/* The program's own data lies around the containers, and must stay as it is. */
static void write_unit(const struct generated *program, unsigned unit) {
    char name[32];
    snprintf(name, sizeof name, "part%u.c", unit);
    FILE *out = start_source(name);
    for (unsigned i = 0; i < program->count; i++)
        if (program->containers[i].unit == unit && program->containers[i].reach < EMBEDDED_AS_C)
            write_definition(&program->containers[i], i, out);
    fprintf(out,
            "static const char text[] = \"text\", *volatile constant = text;\n"
            "static volatile char zeros[%u], one = 1, started;\n"
            "static __thread volatile int own = 7;\n"
            "__attribute__((constructor)) static void start(void) { started = 1; }\n"
            "void visit%u(void) {\n"
            "for (unsigned i = 0; i < sizeof zeros; i++) require(!zeros[i]++);\n"
            "require(constant[1] == 'e' && one++ == 1 && own++ == 7 && started);\n",
            1 + draw(program->random, 9000), unit);
    for (unsigned i = 0; i < program->count; i++)
        if (program->containers[i].unit == unit)
            write_use(&program->containers[i], i, out);
    CHECK(fputs("}\n", out) >= 0 && fclose(out) == 0, "cannot write %s", name);
}

static void write_user(const struct generated *program) {
    FILE *out = start_source("user.c");
    fputs("void visit_all(void) {\n", out);
    for (unsigned i = 0; i < program->unit_count; i++)
        fprintf(out, "void visit%u(void); visit%u();\n", i, i);
    for (unsigned i = 0; i < program->count; i++) {
        const struct generated_container *container = &program->containers[i];
        if (container->reach == BY_EXPORT)
            fprintf(out, "extern const char code%u[]; report(%u, code%u, %zu);\n", i, 2 * i + 1, i,
                    container->size);
        if (container->reach < EMBEDDED_AS_C)
            continue;
        QUIETLY("$FATRT embed --name m%u -o part_m%u.%c %u.fatbin", i, i,
                container->reach == EMBEDDED_AS_C ? 'c' : 'o', i);
        fprintf(out, "void m%u_module(); report_module(m%u_module);\n", i, i);
    }
    CHECK(fputs("}\n", out) >= 0 && fclose(out) == 0, "cannot write user.c");
}

/* Compilers reach every container by a wrapper, so some programs have only those. */
void generate(struct generated *program) {
    uint64_t *random = program->random;
    unsigned unusual = draw(random, 4);
    program->unit_count = 1 + draw(random, MAX_UNITS);
    program->count = 1 + draw(random, 1 + draw(random, MAX_CONTAINERS));
    for (unsigned i = 0; i < program->count; i++) {
        struct generated_container *container = &program->containers[i];
        container->reach = draw(random, 3) < unusual
                               ? draw(random, program->may_embed ? REACH_COUNT : EMBEDDED_AS_C)
                               : BY_WRAPPER;
        if (!i && container->reach == BY_NOTHING) /* or the linker might leave none */
            container->reach = BY_WRAPPER;
        container->has_wrapper = container->reach <= BY_CODE_AT_HEADER ||
                                 (container->reach <= BY_EXPORT && draw(random, 4));
        container->unit = i ? draw(random, program->unit_count) : 0;
        container->targets = i && container->reach < EMBEDDED_AS_C && !draw(random, 5)
                                 ? 1U << draw(random, COUNT_OF(targets))
                                 : 1 | draw(random, 1 << COUNT_OF(targets));
        write_fatbin(program, i);
    }
    for (unsigned i = 0; i < program->unit_count; i++)
        write_unit(program, i);
    write_user(program);
}
