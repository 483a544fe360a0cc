/* Typed launches, whose arguments the compiler checks. A program calls the functions
 * NAME_launch_KERNEL in the header from `fatrt embed`, and needs only FATRT_LAUNCH from here:
 *
 *     saxpy_launch_saxpy(context, FATRT_LAUNCH(.grid = {4}, .block = {128}), n, 2.0f, x, y);
 */
#ifndef FATRT_TYPED_H
#define FATRT_TYPED_H

#include "kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A `const fatrt_launch *` with the given fields, for use inside a function. In C it is valid until
 * the end of the block. In C++ it is valid until the end of the statement, and the fields must be
 * in the struct's order. */
#define FATRT_LAUNCH(...) FATRT_LAUNCH_(__VA_ARGS__)

/* What a kernel's compiler has decided about its launches, as Triton does. */
typedef struct fatrt_typed_shape {
    uint32_t threads;        /* in a block; 0 if the caller decides everything */
    uint32_t shared_bytes;   /* the least dynamic shared memory */
    uint32_t cluster_blocks; /* if above 1, each element of the grid is a cluster of that many */
    uint32_t flags;          /* FATRT_LAUNCH_*, added to the launch's */
} fatrt_typed_shape;

/* A static, writable descriptor of one kernel. It never grows, so that generated headers, which
 * list all its fields, compile without a warning against later releases. */
typedef struct fatrt_typed_kernel {
    uint64_t runtime[2]; /* zero at first; private to the runtime */
    fatrt_module (*module)(void);
    const char *name;
    size_t arg_count;
    const size_t *arg_sizes;
    fatrt_typed_shape shape;
} fatrt_typed_kernel;

/* New work. As fatrt_kernel_launch, with `args` pointing to each argument's value. The first call
 * looks the kernel up, as fatrt_module_kernel does. FATRT_ERROR_INVALID_ARGUMENT if `launch` has
 * arguments of its own, or a block or cluster other than that of the kernel's shape. */
FATRT_API fatrt_status fatrt_typed_launch(fatrt_typed_kernel *kernel, fatrt_context context,
                                          const fatrt_launch *launch, const void *const *args);

#ifdef __cplusplus
}
#endif

/* The rest is the implementation. */

/* clang-format off */
#define FATRT_QUIET_LAUNCH_(...)                                                                   \
    _Pragma("GCC diagnostic push")                                                                 \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")                             \
    fatrt_launch fatrt_launch_ = {.struct_size = sizeof(fatrt_launch), __VA_ARGS__};               \
    _Pragma("GCC diagnostic pop")
/* clang-format on */

#ifdef __cplusplus
#define FATRT_LAUNCH_(...)                                                                         \
    (fatrt_address_(__extension__({ FATRT_QUIET_LAUNCH_(__VA_ARGS__) fatrt_launch_; })))
#else
#define FATRT_LAUNCH_(...)                                                                         \
    (&*(const fatrt_launch[]){__extension__({ FATRT_QUIET_LAUNCH_(__VA_ARGS__) fatrt_launch_; })})
#endif

#define FATRT_TYPED_FUNCTION __attribute__((unused)) static inline fatrt_status

/* The kinds of parameters. FATRT_PARAM_* is a parameter's type. In C++ that is a class which only
 * the right arguments convert to. C would convert any number to any other, so there a macro with
 * the function's name passes each argument through FATRT_ARG_*. */
#define FATRT_WANTS_INTEGER_ "must be an integer that is no wider than the kernel's parameter"
#define FATRT_WANTS_BOOL_ "must be a bool or an int"
#define FATRT_WANTS_FLOAT_ "must be a floating-point number no wider than the kernel's parameter"
#define FATRT_WANTS_POINTER_ "must be a pointer to the type that the kernel takes, or to void"
#define FATRT_WANTS_WORD_ "must be a pointer or a 64-bit integer"
#define FATRT_WANTS_STRUCT_ "must be a struct or an enum of the size of the kernel's parameter"
#define FATRT_WANTS_BYTES_ "must have the size of the kernel's parameter, and be no fatrt_buffer"
/* Where only the size is known, 2 might be meant for a float. */
#define FATRT_WANTS_CERTAINTY_                                                                     \
    "may be for a float or an integer: write 2.0f, 2u or a variable, not 2"

#ifdef __cplusplus
extern "C++" {
#include <type_traits>

static inline const fatrt_launch *fatrt_address_(const fatrt_launch &launch) {
    return &launch;
}

template <class A>
using fatrt_is_integer_ =
    std::integral_constant<bool, std::is_integral<A>::value || std::is_enum<A>::value>;

/* In this class and the next three, the object's address is that of the value. */
template <class T> struct fatrt_integer_ {
    T value;
    template <class A> fatrt_integer_(A argument) : value(static_cast<T>(argument)) {
        const bool is_bool = std::is_same<T, bool>::value;
        static_assert(is_bool || (fatrt_is_integer_<A>::value && sizeof(A) <= sizeof(T)),
                      "the argument " FATRT_WANTS_INTEGER_);
        static_assert(!is_bool || (fatrt_is_integer_<A>::value && sizeof(A) <= sizeof(int)),
                      "the argument " FATRT_WANTS_BOOL_);
    }
};

template <class T> struct fatrt_float_ {
    T value;
    template <class A> fatrt_float_(A argument) : value(static_cast<T>(argument)) {
        static_assert(std::is_floating_point<A>::value && sizeof(A) <= sizeof(T),
                      "the argument " FATRT_WANTS_FLOAT_);
    }
};

template <class T> struct fatrt_pointer_ {
    T *value;
    fatrt_pointer_(decltype(nullptr)) : value(nullptr) {}
    template <class A> fatrt_pointer_(A *argument) : value(static_cast<T *>(argument)) {}
};

struct fatrt_word_ {
    uint64_t value;
    fatrt_word_(decltype(nullptr)) : value(0) {}
    template <class A> fatrt_word_(A *argument) : value(reinterpret_cast<uintptr_t>(argument)) {}
    template <class A> fatrt_word_(A argument) : value(static_cast<uint64_t>(argument)) {
        static_assert(fatrt_is_integer_<A>::value && sizeof(A) == sizeof value,
                      "the argument " FATRT_WANTS_WORD_);
    }
};

/* It refers to the caller's value, which lasts until the launch returns. */
template <size_t size, bool is_struct> struct fatrt_bytes_ {
    const void *address;
    operator const void *() const {
        return address;
    }
    template <class A> fatrt_bytes_(const A &argument) : address(__builtin_addressof(argument)) {
        static_assert(sizeof(A) == size && !std::is_same<A, fatrt_buffer>::value,
                      "the argument " FATRT_WANTS_BYTES_);
        static_assert(!std::is_array<A>::value, "for an array, pass &array[0]");
        static_assert(!is_struct || size < sizeof(float) ||
                          !(std::is_floating_point<A>::value || std::is_pointer<A>::value),
                      "the argument " FATRT_WANTS_STRUCT_);
    }
    template <class A, typename std::enable_if<std::is_same<A, int>::value, int>::type = 0>
    fatrt_bytes_(A &&argument) : fatrt_bytes_(static_cast<const int &>(argument)) {
        static_assert(is_struct || size != sizeof(A), "the argument " FATRT_WANTS_CERTAINTY_);
    }
};
}

#define FATRT_NO_ARG nullptr
#define FATRT_PARAM_INTEGER(type) fatrt_integer_<type>
#define FATRT_PARAM_BOOL() fatrt_integer_<bool>
#define FATRT_PARAM_FLOAT(type) fatrt_float_<type>
#define FATRT_PARAM_POINTER(type) fatrt_pointer_<type>
#define FATRT_PARAM_CONST_POINTER(type) fatrt_pointer_<const type>
#define FATRT_PARAM_ADDRESS() fatrt_pointer_<const volatile void>
#define FATRT_PARAM_WORD() fatrt_word_
#define FATRT_PARAM_STRUCT(size) fatrt_bytes_<size, true>
#define FATRT_PARAM_BYTES(size) fatrt_bytes_<size, false>

#else

#define FATRT_NO_ARG NULL
#define FATRT_PARAM_INTEGER(type) type
#define FATRT_PARAM_BOOL() _Bool
#define FATRT_PARAM_FLOAT(type) type
#define FATRT_PARAM_POINTER(type) type *
#define FATRT_PARAM_CONST_POINTER(type) const type *
#define FATRT_PARAM_ADDRESS() const volatile void *
#define FATRT_PARAM_WORD() uint64_t
#define FATRT_PARAM_STRUCT(size) const void *
#define FATRT_PARAM_BYTES(size) const void *

/* The comma makes an array a pointer. */
#define FATRT_TYPE_(x) __typeof__((void)0, (x))
#define FATRT_SIZE_(x) sizeof(FATRT_TYPE_(x))
#define FATRT_IS_(x, type) __builtin_types_compatible_p(FATRT_TYPE_(x), type)
#define FATRT_IS_LIKE_(x, example) (__builtin_classify_type(x) == __builtin_classify_type(example))
#define FATRT_IS_POINTER_(x) FATRT_IS_LIKE_(x, (void *)0)
/* The classes from 1 to 4 are integers, characters, enums and booleans. */
#define FATRT_IS_INTEGER_(x) (__builtin_classify_type(x) >= 1 && __builtin_classify_type(x) <= 4)
#define FATRT_POINTS_TO_(x, type) (FATRT_IS_(x, type *) || FATRT_IS_(x, void *))
#define FATRT_FILLS_(x, size) (FATRT_SIZE_(x) == (size) && !FATRT_IS_(x, fatrt_buffer))
/* The type of the conditional is int * only beside a null pointer constant. */
#define FATRT_IS_INT_CONSTANT_(x)                                                                  \
    FATRT_IS_(1 ? (void *)(0L * __builtin_choose_expr(FATRT_IS_(x, int), x, 0)) : (int *)0, int *)
#define FATRT_CHECK_(x, wants, condition)                                                          \
    __extension__({ _Static_assert(condition, "the argument " #x " " wants); })

#define FATRT_ARG_INTEGER(x, type)                                                                 \
    (FATRT_CHECK_(x, FATRT_WANTS_INTEGER_,                                                         \
                  FATRT_IS_INTEGER_(x) && FATRT_SIZE_(x) <= sizeof(type)),                         \
     (type)(x))
#define FATRT_ARG_BOOL(x)                                                                          \
    (FATRT_CHECK_(x, FATRT_WANTS_BOOL_, FATRT_IS_INTEGER_(x) && FATRT_SIZE_(x) <= sizeof(int)),    \
     (x) != 0)
#define FATRT_ARG_FLOAT(x, type)                                                                   \
    (FATRT_CHECK_(x, FATRT_WANTS_FLOAT_,                                                           \
                  FATRT_IS_LIKE_(x, 0.0) && FATRT_SIZE_(x) <= sizeof(type)),                       \
     (type)(x))
#define FATRT_ARG_POINTER(x, type)                                                                 \
    (FATRT_CHECK_(x, FATRT_WANTS_POINTER_, FATRT_POINTS_TO_(x, type)), (x))
#define FATRT_ARG_CONST_POINTER(x, type)                                                           \
    (FATRT_CHECK_(x, FATRT_WANTS_POINTER_,                                                         \
                  FATRT_POINTS_TO_(x, type) || FATRT_IS_(x, const type *) ||                       \
                      FATRT_IS_(x, const void *)),                                                 \
     (x))
#define FATRT_ARG_ADDRESS(x) (FATRT_CHECK_(x, FATRT_WANTS_POINTER_, FATRT_IS_POINTER_(x)), (x))
#define FATRT_ARG_WORD(x)                                                                          \
    (FATRT_CHECK_(x, FATRT_WANTS_WORD_,                                                            \
                  (FATRT_IS_POINTER_(x) || FATRT_IS_INTEGER_(x)) && FATRT_SIZE_(x) == 8),          \
     (uint64_t)(x))
#define FATRT_ARG_STRUCT(x, size)                                                                  \
    (FATRT_CHECK_(x, FATRT_WANTS_STRUCT_,                                                          \
                  FATRT_FILLS_(x, size) && !FATRT_IS_(x, float) && !FATRT_IS_(x, double) &&        \
                      !FATRT_IS_POINTER_(x)),                                                      \
     (FATRT_TYPE_(x)[]){x})
#define FATRT_ARG_BYTES(x, size)                                                                   \
    (FATRT_CHECK_(x, FATRT_WANTS_BYTES_, FATRT_FILLS_(x, size)),                                   \
     FATRT_CHECK_(x, FATRT_WANTS_CERTAINTY_, !FATRT_IS_(x, int) || !FATRT_IS_INT_CONSTANT_(x)),    \
     (FATRT_TYPE_(x)[]){x})

#endif
#endif
