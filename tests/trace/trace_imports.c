/* Tests that the preload's exports and patches do not change what a program does. */
#include "tests/support/traced.h"

/* libold.so lacks the function when the program runs, and has it for the link. */
static void build_importers(const char *binding) {
    QUIETLY(
        "echo 'int cudaMalloc() { return 0; } int cudaFree() { return 0; }' >new.c && echo 'int "
        "cudaFree() { return 0; }' >old.c && "
        "echo 'int cudaMalloc(void **, long), puts(const char *); int main(int n, char **v) { "
        "puts(\"started\"); return n > 1 && cudaMalloc(0, 0); }' >m.c && "
        "$CC -shared -fPIC new.c -o libcudart.so.1 && $CC m.c ./libcudart.so.1 -Wl,-z,%s -o app && "
        "$CC -shared -fPIC m.c -Wl,-z,%s -o plugin.so",
        binding, binding);
    REPORTS_NOTHING(traced("", "./app call"));
    QUIETLY("$CC -shared -fPIC old.c -o libcudart.so.1");
}

TEST(program_with_an_undefined_symbol_does_not_start, UNSANITIZED(PLAIN)) {
    build_importers("now");
    const struct outcome *outcome = traced("", "./app");
    REPORTS(outcome, "undefined-symbol", "app: undefined symbol: cudaMalloc", "./libcudart.so.1");
    NEVER_SAYS(outcome, "started");
    ENDS(shell("$FATRT trace -- ./app"), 127, "undefined symbol");
}

TEST(symbol_that_is_bound_lazily_fails_only_when_it_is_called, UNSANITIZED(PLAIN)) {
    build_importers("lazy");
    SHOWS(0, "started", traced("", "./app"));
    ENDS(shell("$FATRT trace -- ./app call"), 127, "undefined symbol: cudaMalloc");
}

/* A runtime that was opened earlier serves the plugin only if it is global. */
TEST(plugin_with_an_undefined_symbol_is_named, UNSANITIZED(PLAIN)) {
    build_importers("now");
    QUIETLY("$CC -shared -fPIC new.c -o libcudart.so.2 && printf '#include <dlfcn.h>\\nint "
            "main(int n, char **v) { "
            "dlopen(v[1], RTLD_NOW | (n > 2 ? RTLD_GLOBAL : 0)); return !dlopen(\"./plugin.so\", "
            "RTLD_NOW); }' >h.c && $CC h.c $LIBS -o host");
    SHOWS(0, "no findings", traced("", "./host ./libcudart.so.2 global"));
    REPORTS(traced("", "./host ./libcudart.so.2"), "undefined-symbol",
            "plugin.so: undefined symbol: cudaMalloc");
    REPORTS(traced("", "./host ./libcudart.so.1 global"), "undefined-symbol", "dlopen fails");
}

TEST_EACH(weak_symbol_is_null_unless_the_driver_is_there, UNSANITIZED(FAKE), 3) {
    static const char *const builds[] = {"p.c", "-L. -Wl,-rpath=. -lprobe", "-DIN_DATA p.c"};
    QUIETLY("printf 'int cuInit(unsigned) __attribute__((weak));\\n#ifdef IN_DATA\\nstatic int "
            "(*volatile start)(unsigned) = cuInit;\\n#else\\n#define start cuInit\\n#endif\\n"
            "int probe(void) { return start ? 5 + start(0) : 4; }' >p.c && echo 'int probe(void); "
            "int main() { return probe(); }' >m.c && "
            "$CC -shared -fPIC p.c -Wl,-z,now -o libprobe.so && $CC -fPIE -pie m.c %s -o absent && "
            "$CC -fPIE -pie m.c %s -Wl,--no-as-needed $BUILD/tests/fake/libcuda.so.1 -o present",
            builds[_i], builds[_i]);
    ENDS(traced("", "./absent"), 4, "no GPU was used");
    ENDS(traced("", "./present"), 5, "no findings in 1 call");
}

/* The function takes more arguments than fit in registers. */
TEST_EACH(call_that_is_in_no_table_keeps_its_arguments, UNSANITIZED(PLAIN), 3) {
    static const char *const flags[] = {"-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"};
#define MANY                                                                                       \
    "int cuMany(long a, long b, long c, long d, long e, long f, long g, float x, struct s { long " \
    "w[8]; } s, long h)"
    QUIETLY("echo '" MANY " { return a + b + c + d + e + f + g + x + s.w[7] + h; }' >d.c && $CC -w "
            "-shared -fPIC d.c -o libcuda.so.1 && "
            "echo 'struct s { long w[8]; }; int cuMany(long, long, long, long, long, long, long, "
            "float, struct s, long); "
            "int main() { return cuMany(1, 2, 3, 4, 5, 6, 7, 8, (struct s){{[7] = 9}}, 10) != 55; "
            "}' >m.c && $CC %s m.c ./libcuda.so.1 -o app",
            flags[_i]);
    SHOWS(0, "failed-call: cuMany gave error 55", traced("", "./app"));
}

TEST_WITH(static_cudart_is_seen_however_it_is_linked, UNSANITIZED(PLAIN), 3, "NVCC") {
    static const char *const links[] = {
        "$CC -no-pie late.c m.c $CUDART -o app", "$CC -Wl,--gc-sections late.c m.c $CUDART -o app",
        "$CC -shared -fPIC late.c $CUDART -o late.so && $CC -DOPEN m.c $LIBS -o app"};
    write_file("late.c",
               span_of_string("int cudaFree(void *), cudaMalloc(void **, long), puts(const char "
                              "*);\nstatic void *block;\n"
                              "int cudaOwnHelper(void) { return 7; }\n"
                              "void fill(void) { cudaMalloc(&block, cudaOwnHelper()); }\n"
                              "__attribute__((destructor)) static void drain(void) { "
                              "puts(cudaFree(block) == 4 ? \"refused\" : \"freed\"); }\n"));
    write_file("m.c", span_of_string(
                          "#include <dlfcn.h>\nvoid fill(void);\nint main(void) {\n#ifdef OPEN\n"
                          "((void (*)(void))dlsym(dlopen(\"./late.so\", RTLD_NOW), "
                          "\"fill\"))();\n#else\nfill();\n#endif\n}\n"));
    QUIETLY("CUDART=\"$CUDA_LIBDIR/libcudart_static.a $LIBS -lrt\"; %s && ./app >alone", links[_i]);
    const struct outcome *outcome = traced("", "./app >watched");
    NEVER_SAYS(outcome, "static cudart");
    if (_i < 2)
        REPORTS(outcome, "use-after-shutdown", "cudaFree was called after cudart had shut down",
                "where:  drain");
    QUIETLY("cmp alone watched && grep -q cudaMalloc log && ! grep cudaOwnHelper log");
}
