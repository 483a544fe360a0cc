/* Tests the interceptor in each preload, and in both together in either order. */
#include "tests/support/traced.h"

#define DATA "$ROOT/tests/data/preload/"
#define TRACE "$BUILD/lib/libfatrt-trace.so"
#define REPL "$BUILD/lib/libfatrt-repl.so"

static const char *const orders[] = {TRACE, TRACE ":" REPL, REPL ":" TRACE, REPL};
enum {
    ORDERS = COUNT_OF(orders),
    ORDERS_WITH_TRACE = ORDERS - 1
};

/* Builds two major versions of cudart, a plugin for each, and the program. */
static void build(void) {
    QUIETLY("C=\"$CC -D_GNU_SOURCE -fPIC\"; for n in 12 13; do "
            "echo \"libcudart.so.$n { global: cuda*; };\" >map && "
            "$C -shared -DVERSION=$n " DATA "cudart.c -o libcudart.so.$n "
            "-Wl,-soname,libcudart.so.$n,--version-script=map && "
            "$C -shared " DATA
            "plugin.c libcudart.so.$n -ldl -Wl,-rpath,$PWD -o plugin$n.so || exit; "
            "done; $C -shared " DATA "neighbour.c -ldl -o neighbour.so && "
            "$C " DATA "program.c -ldl -o program");
}

static const struct outcome *run(const char *preloads, const char *program, const char *steps) {
    return shell("LD_PRELOAD=%s %s %s 2>messages", preloads, program, steps);
}

TEST_EACH(each_caller_reaches_its_own_cudart, UNSANITIZED(PLAIN), ORDERS) {
    build();
    ENDS(run(orders[_i], "./program",
             "open ./plugin12.so call call_linked call call_looked_up fetch "
             "open ./plugin13.so call call_linked call call_looked_up fetch"),
         0, "12\n12\n12\n13\n13\n13\n");
}

/* Both copies are in the global scope, and only symbol versions tell them apart. */
TEST_EACH(symbol_versions_choose_the_cudart, UNSANITIZED(PLAIN), ORDERS) {
    build();
    QUIETLY("$CC -D_GNU_SOURCE " DATA "program.c -Wl,--no-as-needed ./plugin12.so ./plugin13.so "
            "-ldl -o linked");
    ENDS(run(orders[_i], "./linked",
             "open ./plugin13.so call call_linked open ./plugin12.so call call_linked"),
         0, "13\n12\n");
}

TEST_EACH(library_at_a_closed_one_s_address_gets_its_own_routes, UNSANITIZED(PLAIN), ORDERS) {
    build();
    ENDS(run(orders[_i], "./program",
             "open ./libcudart.so.12 open ./libcudart.so.13 open ./plugin12.so call call_linked "
             "replace ./plugin13.so call call_linked"),
         0, "12\nsame address\n13\n");
}

TEST_EACH(exports_do_not_make_cudart_seem_present, UNSANITIZED(PLAIN), ORDERS) {
    build();
    ENDS(
        run(orders[_i], "./program", "absent open ./plugin12.so absent"), 0,
        "absent with an error\nabsent with an error\nabsent with an error\nabsent with an error\n");
}

TEST_EACH(finding_names_the_program_s_caller_once, UNSANITIZED(PLAIN), ORDERS_WITH_TRACE) {
    build();
    ENDS(run(orders[_i], "./program", "open ./plugin12.so call launch_from_plugin"), 0, "400\n");
    const char *messages = shell("cat messages")->output;
    CONTAINS(messages, "launch-unregistered");
    CONTAINS(messages, "where:  launch_from_plugin (plugin12.so)");
    CONTAINS(messages, "1 finding in 1 call");
}

TEST_EACH(user_s_preload_gets_each_call_once_wherever_it_stands, UNSANITIZED(PLAIN), 6) {
    static const char *const places[] = {
        "./neighbour.so:" TRACE ":" REPL, TRACE ":./neighbour.so:" REPL,
        TRACE ":" REPL ":./neighbour.so", "./neighbour.so:" REPL ":" TRACE,
        REPL ":./neighbour.so:" TRACE,    REPL ":" TRACE ":./neighbour.so"};
    build();
    QUIETLY("$CC -D_GNU_SOURCE " DATA "program.c -Wl,--no-as-needed ./plugin12.so -ldl -o linked");
    ENDS(run(places[_i], "./linked",
             "unmap open ./plugin12.so call call_linked call call_looked_up"),
         0, "munmap\n0\ncudaFuncSetAttribute\n12\ncudaFuncSetAttribute\n12\n");
}
