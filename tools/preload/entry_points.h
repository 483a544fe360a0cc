/* Macros that define the entry points of an intercepted function: the exported symbol, for callers
 * that are linked to it, those that dlsym and cuGetProcAddress hand out, and one for redirects. */
#ifndef TOOLS_PRELOAD_ENTRY_POINTS_H
#define TOOLS_PRELOAD_ENTRY_POINTS_H

#include "tools/preload/route.h"

/* From (int, char), PARAMETERS makes `int a, char b` and ARGUMENTS `a, b`. */
#define FIFTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, ...) o
#define EACH(M, ...)                                                                               \
    FIFTEENTH(__VA_ARGS__ __VA_OPT__(, ) EACH14, EACH13, EACH12, EACH11, EACH10, EACH9, EACH8,     \
              EACH7, EACH6, EACH5, EACH4, EACH3, EACH2, EACH1,                                     \
              EACH0, )(M, (a, b, c, d, e, f, g, h, i, j, k, l, m, n), __VA_ARGS__)
#define FIRST(name, ...) name
#define REST(name, ...) (__VA_ARGS__)
#define EACH0(M, names, ...)
#define EACH1(M, names, type) M(type, FIRST names)
#define EACH2(M, names, type, ...) M(type, FIRST names), EACH1(M, REST names, __VA_ARGS__)
#define EACH3(M, names, type, ...) M(type, FIRST names), EACH2(M, REST names, __VA_ARGS__)
#define EACH4(M, names, type, ...) M(type, FIRST names), EACH3(M, REST names, __VA_ARGS__)
#define EACH5(M, names, type, ...) M(type, FIRST names), EACH4(M, REST names, __VA_ARGS__)
#define EACH6(M, names, type, ...) M(type, FIRST names), EACH5(M, REST names, __VA_ARGS__)
#define EACH7(M, names, type, ...) M(type, FIRST names), EACH6(M, REST names, __VA_ARGS__)
#define EACH8(M, names, type, ...) M(type, FIRST names), EACH7(M, REST names, __VA_ARGS__)
#define EACH9(M, names, type, ...) M(type, FIRST names), EACH8(M, REST names, __VA_ARGS__)
#define EACH10(M, names, type, ...) M(type, FIRST names), EACH9(M, REST names, __VA_ARGS__)
#define EACH11(M, names, type, ...) M(type, FIRST names), EACH10(M, REST names, __VA_ARGS__)
#define EACH12(M, names, type, ...) M(type, FIRST names), EACH11(M, REST names, __VA_ARGS__)
#define EACH13(M, names, type, ...) M(type, FIRST names), EACH12(M, REST names, __VA_ARGS__)
#define EACH14(M, names, type, ...) M(type, FIRST names), EACH13(M, REST names, __VA_ARGS__)
#define TYPED(type, name) type name
#define NAMED(type, name) name
#define VOID_IF_EMPTY(...) FIRST(__VA_OPT__(, ) void, )
#define PARAMETERS(...) VOID_IF_EMPTY(__VA_ARGS__) EACH(TYPED, __VA_ARGS__)
#define ARGUMENTS(...) EACH(NAMED, __VA_ARGS__)
#define MORE_PARAMETERS(...) __VA_OPT__(, ) EACH(TYPED, __VA_ARGS__)
#define MORE_ARGUMENTS(...) __VA_OPT__(, ) EACH(NAMED, __VA_ARGS__)

#define ENTRY_POINT(result, give, name, entry, slot, types)                                        \
    result entry(PARAMETERS types) {                                                               \
        give wrap_##name(slot, __builtin_return_address(0) MORE_ARGUMENTS types);                  \
    }

/* The wrapper's body follows this. It has the parameters `slot` and `caller`, for route.h, and the
 * function's own as a, b, c and so on. `give` is `return`, or empty if the result is void. */
#define WRAPPER(result, give, name, types)                                                         \
    EXPORTED result name(PARAMETERS types);                                                        \
    __attribute__((noinline)) static result wrap_##name(int slot,                                  \
                                                        const void *caller MORE_PARAMETERS types); \
    ENTRY_POINT(result, give, name, name, LINKED, types)                                           \
    static ENTRY_POINT(result, give, name, first_##name, 0, types) static ENTRY_POINT(             \
        result, give, name, second_##name, 1,                                                      \
        types) static ENTRY_POINT(result, give, name, redirected_##name, REDIRECTED,               \
                                  types) static result                                             \
    wrap_##name(int slot, const void *caller MORE_PARAMETERS types)

/* The wrapper's row in `subscriptions`. */
#define SUBSCRIPTION(name, api, since)                                                             \
    {{#name, api, since},                                                                          \
     {(void (*)(void))first_##name, (void (*)(void))second_##name},                                \
     (void (*)(void))redirected_##name}

#endif
