/* Assertions for kernels, whose message outlives the context that the failure ends:
 *
 *     FATRT_ASSERT(weight >= 0, "row %d has weight %f", row, weight);
 *     FATRT_CHECK_BOUNDS(index, count);
 *
 * For nvcc, clang CUDA, NVRTC, HIP, and host kernels in C or C++. It includes nothing, needs no
 * device library, and does not look at NDEBUG. docs/assertions.md has the protocol. */
#ifndef FATRT_DEVICE_H
#define FATRT_DEVICE_H

#define FATRT_ASSERT_REVISION 1
#define FATRT_ASSERT_MOST_ARGS 8

enum fatrt_assert_kind {
    FATRT_ASSERT_INT32 = 1, /* the signed kinds are extended to 64 bits */
    FATRT_ASSERT_UINT32 = 2,
    FATRT_ASSERT_INT64 = 3,
    FATRT_ASSERT_UINT64 = 4,
    FATRT_ASSERT_DOUBLE = 5,
    FATRT_ASSERT_POINTER = 6,
    FATRT_ASSERT_STRING = 7 /* an offset into `strings` */
};

/* The record is in host memory, and starts zeroed. Longer strings are truncated, and a path keeps
 * its end. */
struct fatrt_assert_record {
    unsigned ready; /* set to 1 last */
    unsigned line;
    unsigned block[3], thread[3];
    unsigned char kinds[FATRT_ASSERT_MOST_ARGS]; /* 0 after the last argument */
    unsigned long long values[FATRT_ASSERT_MOST_ARGS];
    char file[256], function[128], condition[256], format[256], strings[256];
};

/* A module's variable `fatrt_assert_channel`. The runtime fills in the addresses. */
struct fatrt_assert_channel {
    unsigned revision;
    unsigned unarmed_claim;
    unsigned long long claim; /* of a word in device memory: 0, then 1 once won, then 2 once done */
    unsigned long long record; /* 0 while the channel is not armed */
    /* On the host: `void (*)(unsigned block[3])`, and a `void (*)(void)` that ends the launch. */
    unsigned long long host_position, host_stop;
};

#ifdef __cplusplus
#define FATRT_STATIC_ASSERT_(condition) static_assert(condition, #condition)
#else
#define FATRT_STATIC_ASSERT_(condition) _Static_assert(condition, #condition)
#endif
FATRT_STATIC_ASSERT_(sizeof(struct fatrt_assert_record) == 1256);
FATRT_STATIC_ASSERT_(sizeof(struct fatrt_assert_channel) == 40);
#if !defined(__NVCC__) && !defined(__CUDACC_RTC__) /* whose device code has no offsetof */
FATRT_STATIC_ASSERT_(__builtin_offsetof(struct fatrt_assert_record, kinds) == 32);
FATRT_STATIC_ASSERT_(__builtin_offsetof(struct fatrt_assert_record, values) == 40);
FATRT_STATIC_ASSERT_(__builtin_offsetof(struct fatrt_assert_record, file) == 104);
FATRT_STATIC_ASSERT_(__builtin_offsetof(struct fatrt_assert_channel, claim) == 8);
#endif

/* The runtime includes only the layouts above. */
#ifndef FATRT_ASSERT_LAYOUT_ONLY

/* Unless `condition` holds, reports the printf format and its up to eight arguments, which are
 * evaluated only then, and ends the kernel and its context. */
#define FATRT_ASSERT(condition, ...) FATRT_ASSERT_AS_(condition, #condition, __VA_ARGS__)

/* Asserts that 0 <= index < bound. Each is evaluated once, as a long long. */
#define FATRT_CHECK_BOUNDS(index, bound)                                                           \
    do {                                                                                           \
        const long long fatrt_index_ = (long long)(index);                                         \
        const long long fatrt_bound_ = (long long)(bound);                                         \
        FATRT_ASSERT_AS_(fatrt_index_ >= 0 && fatrt_index_ < fatrt_bound_,                         \
                         "0 <= " #index " < " #bound, "index %lld is out of bounds for size %lld", \
                         fatrt_index_, fatrt_bound_);                                              \
    } while (0)

/* Everything below is private. */

/* Without __builtin_expect, for which nvcc computes the condition into a register. */
#define FATRT_ASSERT_AS_(condition, text, ...)                                                     \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            const struct fatrt_value_ fatrt_values_[] = {FATRT_VALUES_(__VA_ARGS__){0, 0}};        \
            const struct fatrt_failure_ fatrt_facts_ = {                                           \
                __FILE__, __func__, text, FATRT_FIRST_(__VA_ARGS__, 0), fatrt_values_, __LINE__};  \
            fatrt_fail_(&fatrt_facts_);                                                            \
        }                                                                                          \
    } while (0)

#define FATRT_FIRST_(first, ...) first
#define FATRT_TENTH_(a, b, c, d, e, f, g, h, i, tenth, ...) tenth
#define FATRT_VALUES_(...)                                                                         \
    FATRT_TENTH_(__VA_ARGS__, FATRT_V8_, FATRT_V7_, FATRT_V6_, FATRT_V5_, FATRT_V4_, FATRT_V3_,    \
                 FATRT_V2_, FATRT_V1_, FATRT_V0_, 0)(__VA_ARGS__)
#define FATRT_V0_(format)
#define FATRT_V1_(format, x) FATRT_VALUE_(x),
#define FATRT_V2_(format, x, ...) FATRT_VALUE_(x), FATRT_V1_(format, __VA_ARGS__)
#define FATRT_V3_(format, x, ...) FATRT_VALUE_(x), FATRT_V2_(format, __VA_ARGS__)
#define FATRT_V4_(format, x, ...) FATRT_VALUE_(x), FATRT_V3_(format, __VA_ARGS__)
#define FATRT_V5_(format, x, ...) FATRT_VALUE_(x), FATRT_V4_(format, __VA_ARGS__)
#define FATRT_V6_(format, x, ...) FATRT_VALUE_(x), FATRT_V5_(format, __VA_ARGS__)
#define FATRT_V7_(format, x, ...) FATRT_VALUE_(x), FATRT_V6_(format, __VA_ARGS__)
#define FATRT_V8_(format, x, ...) FATRT_VALUE_(x), FATRT_V7_(format, __VA_ARGS__)

#if defined(__clang__) && (defined(__CUDA__) || defined(__HIP__))
#define FATRT_ANYWHERE_ __attribute__((host, device))
#define FATRT_VARIABLE_ __attribute__((device, weak, used, visibility("protected")))
#define FATRT_NOINLINE_ __attribute__((noinline))
#elif defined(__CUDACC__) || defined(__CUDACC_RTC__)
#ifdef __CUDACC_RTC__
#define FATRT_ANYWHERE_ __device__
#else
#define FATRT_ANYWHERE_ __host__ __device__
#endif
#ifdef __CUDACC_RDC__
#define FATRT_VARIABLE_ inline __device__
#else /* each file is a module of its own */
#define FATRT_VARIABLE_ __device__
#endif
#define FATRT_NOINLINE_ __noinline__
#else
#define FATRT_HOST_KERNELS_
#define FATRT_ANYWHERE_
#define FATRT_VARIABLE_ __attribute__((weak, visibility("protected")))
#define FATRT_NOINLINE_ __attribute__((noinline))
#endif
#define FATRT_INLINE_ static inline FATRT_ANYWHERE_

#ifdef __cplusplus
extern "C" {
#endif
/* Weak, so that the files of one module share it. NOLINTNEXTLINE(misc-definitions-in-headers) */
FATRT_VARIABLE_ struct fatrt_assert_channel fatrt_assert_channel = {
    FATRT_ASSERT_REVISION, 0, 0, 0, 0, 0};
#ifdef __cplusplus
}
#endif

struct fatrt_value_ {
    unsigned long long bits;
    unsigned kind;
};

/* A kernel needs as many registers as any function that it may call, and above 32 fewer of its
 * threads run at once. So these fields stay in memory, and are read one at a time. */
struct fatrt_failure_ {
    const char *file, *function, *condition, *format;
    const struct fatrt_value_ *values;
    unsigned line;
};
typedef const volatile struct fatrt_failure_ *fatrt_facts_at_;

#ifdef __cplusplus
#define FATRT_CONVERTER_(name) fatrt_value_of_
#define FATRT_VALUE_(x) fatrt_value_of_(x)
#else
#define FATRT_CONVERTER_(name) fatrt_##name##_
#define FATRT_VALUE_(x)                                                                            \
    _Generic(1 ? (x) : 0,                                                                          \
        int: fatrt_int_,                                                                           \
        unsigned: fatrt_unsigned_,                                                                 \
        long: fatrt_long_,                                                                         \
        unsigned long: fatrt_ulong_,                                                               \
        long long: fatrt_llong_,                                                                   \
        unsigned long long: fatrt_ullong_,                                                         \
        float: fatrt_double_,                                                                      \
        double: fatrt_double_,                                                                     \
        default: fatrt_pointer_)(x)
#endif
#define FATRT_DEFINE_CONVERTER_(name, type, kind)                                                  \
    FATRT_INLINE_ struct fatrt_value_ FATRT_CONVERTER_(name)(type x) {                             \
        struct fatrt_value_ value = {(unsigned long long)x, kind};                                 \
        return value;                                                                              \
    }
FATRT_DEFINE_CONVERTER_(int, int, FATRT_ASSERT_INT32)
FATRT_DEFINE_CONVERTER_(unsigned, unsigned, FATRT_ASSERT_UINT32)
FATRT_DEFINE_CONVERTER_(long, long, FATRT_ASSERT_INT64)
FATRT_DEFINE_CONVERTER_(ulong, unsigned long, FATRT_ASSERT_UINT64)
FATRT_DEFINE_CONVERTER_(llong, long long, FATRT_ASSERT_INT64)
FATRT_DEFINE_CONVERTER_(ullong, unsigned long long, FATRT_ASSERT_UINT64)
FATRT_DEFINE_CONVERTER_(pointer, const volatile void *, FATRT_ASSERT_POINTER)

FATRT_INLINE_ struct fatrt_value_ FATRT_CONVERTER_(double)(double x) {
    union {
        double number;
        unsigned long long bits;
    } both = {x};
    struct fatrt_value_ value = {both.bits, FATRT_ASSERT_DOUBLE};
    return value;
}

/* The protocol's primitives for each kind of processor. */
#if defined(__CUDA_ARCH__)
#define FATRT_CHANNEL_ (&fatrt_assert_channel)
#ifdef __clang__
#define FATRT_PRINT_ __builtin_printf
#else
#define FATRT_PRINT_ printf
#endif
#define FATRT_FENCE_() asm volatile("membar.sys;" ::: "memory")
#if __CUDA_ARCH__ >= 700
#define FATRT_PAUSE_() asm volatile("nanosleep.u32 1000;" ::: "memory")
#else
#define FATRT_PAUSE_() FATRT_FENCE_()
#endif
#define FATRT_TRAP_() asm volatile("trap;" ::: "memory")
#define FATRT_POSITION_(to, special)                                                               \
    asm volatile("mov.u32 %0, %%" special ".x; mov.u32 %1, %%" special                             \
                 ".y; mov.u32 %2, %%" special ".z;"                                                \
                 : "=r"((to)[0]), "=r"((to)[1]), "=r"((to)[2]))
#define FATRT_BLOCK_(to) FATRT_POSITION_(to, "ctaid")
#define FATRT_THREAD_(to) FATRT_POSITION_(to, "tid")
#define FATRT_CLAIM_(word, old)                                                                    \
    asm volatile("atom.cas.b32 %0, [%1], 0, 1;" : "=r"(old) : "l"(word) : "memory")
#else
#define FATRT_CLAIM_(word, old) (old) = __sync_val_compare_and_swap(word, 0U, 1U)
#define FATRT_TRAP_() __builtin_trap()
#if defined(__AMDGCN__)
#define FATRT_CHANNEL_ (&fatrt_assert_channel)
#define FATRT_FENCE_() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "")
#define FATRT_PAUSE_() (__builtin_amdgcn_wave_barrier(), __builtin_amdgcn_s_sleep(32))
#define FATRT_POSITION_(to, id) ((to)[0] = id##_x(), (to)[1] = id##_y(), (to)[2] = id##_z())
#define FATRT_BLOCK_(to) FATRT_POSITION_(to, __builtin_amdgcn_workgroup_id)
#define FATRT_THREAD_(to) FATRT_POSITION_(to, __builtin_amdgcn_workitem_id)
#else
extern int fatrt_dprintf_(int, const char *, ...) __asm__("dprintf");
#ifdef FATRT_HOST_KERNELS_
#define FATRT_CHANNEL_ (&fatrt_assert_channel)
#else /* the host's side of a GPU program, which cannot reach the device's variable */
static struct fatrt_assert_channel fatrt_unarmed_channel_;
#define FATRT_CHANNEL_ (&fatrt_unarmed_channel_)
#endif
#define FATRT_PRINT_(...) fatrt_dprintf_(2, __VA_ARGS__)
#define FATRT_FENCE_() __sync_synchronize()
#define FATRT_PAUSE_() FATRT_FENCE_()
#define FATRT_BLOCK_(to) ((void (*)(unsigned *))FATRT_CHANNEL_->host_position)(to)
#define FATRT_THREAD_(to) ((to)[0] = (to)[1] = (to)[2] = 0)
#define FATRT_STOP_(address) ((void (*)(void))(address))()
#endif
#endif

/* Unrolled loops here would add to the registers of every kernel that has an assertion. */
#if defined(__CUDA_ARCH__) || defined(__AMDGCN__)
#define FATRT_ROLLED_ _Pragma("unroll 1")
#else
#define FATRT_ROLLED_
#endif

/* Returns the length copied. `size` is at least 1. */
FATRT_INLINE_ unsigned fatrt_copy_(volatile char *to, unsigned size, const char *from) {
    unsigned length = 0;
    FATRT_ROLLED_
    for (; length + 1 < size && from[length]; length++)
        to[length] = from[length];
    return length;
}

/* Steps past the format's next conversion, and returns its letter. */
FATRT_INLINE_ char fatrt_next_conversion_(const char **format) {
    int inside = 0;
    FATRT_ROLLED_
    while (**format) {
        char c = *(*format)++;
        if (c == '%')
            inside = !inside;
        else if (inside && c >= 'A' && c != 'h' && c != 'l' && c != 'L' && c != 'j' && c != 't' &&
                 c != 'z')
            return c;
    }
    return 0;
}

FATRT_INLINE_ void fatrt_write_values_(volatile struct fatrt_assert_record *record,
                                       const char *format, const struct fatrt_value_ *values) {
    unsigned used = 0;
    FATRT_ROLLED_
    for (unsigned i = 0; values[i].kind; i++) {
        struct fatrt_value_ value = values[i];
        if (fatrt_next_conversion_(&format) == 's' && value.kind == FATRT_ASSERT_POINTER &&
            value.bits && used < sizeof record->strings) {
            unsigned length =
                fatrt_copy_(record->strings + used, (unsigned)sizeof record->strings - used,
                            (const char *)value.bits);
            value.kind = FATRT_ASSERT_STRING;
            value.bits = used;
            used += length + 1;
        }
        record->kinds[i] = (unsigned char)value.kind;
        record->values[i] = value.bits;
    }
}

FATRT_INLINE_ void fatrt_write_record_(volatile struct fatrt_assert_record *record,
                                       fatrt_facts_at_ facts) {
    const char *file = facts->file;
    unsigned at[3] = {0, 0, 0};
    unsigned length = 0;
    FATRT_ROLLED_
    while (file[length])
        length++;
    file += length < sizeof record->file ? 0 : length + 1 - sizeof record->file;
    fatrt_copy_(record->file, sizeof record->file, file);
    fatrt_copy_(record->function, sizeof record->function, facts->function);
    fatrt_copy_(record->condition, sizeof record->condition, facts->condition);
    fatrt_copy_(record->format, sizeof record->format, facts->format);
    record->line = facts->line;
    FATRT_BLOCK_(at);
    record->block[0] = at[0];
    record->block[1] = at[1];
    record->block[2] = at[2];
    FATRT_THREAD_(at);
    record->thread[0] = at[0];
    record->thread[1] = at[1];
    record->thread[2] = at[2];
}

#ifdef FATRT_PRINT_
FATRT_INLINE_ void fatrt_print_(fatrt_facts_at_ facts) {
    FATRT_PRINT_("%s:%u: assertion `%s` failed: %s\n", facts->file, facts->line, facts->condition,
                 facts->format);
    FATRT_ROLLED_
    for (const struct fatrt_value_ *values = facts->values; values->kind; values++) {
        union {
            unsigned long long bits;
            double number;
        } both = {values->bits};
        if (values->kind == FATRT_ASSERT_DOUBLE)
            FATRT_PRINT_("  with %g\n", both.number);
        else
            FATRT_PRINT_(values->kind == FATRT_ASSERT_POINTER  ? "  with %#llx\n"
                         : values->kind == FATRT_ASSERT_UINT64 ? "  with %llu\n"
                                                               : "  with %lld\n",
                         both.bits);
    }
}
#else /* printing on an AMD GPU needs the device library */
#define fatrt_print_(...) (void)0
#endif

FATRT_INLINE_ volatile struct fatrt_assert_channel *fatrt_channel_(void) {
    return FATRT_CHANNEL_;
}

FATRT_INLINE_ volatile unsigned *fatrt_claim_word_(void) {
    volatile struct fatrt_assert_channel *channel = fatrt_channel_();
    return channel->record ? (unsigned *)channel->claim : &channel->unarmed_claim;
}

FATRT_INLINE_ void fatrt_publish_(fatrt_facts_at_ facts) {
    volatile struct fatrt_assert_record *record =
        (struct fatrt_assert_record *)fatrt_channel_()->record;
    if (!record) {
        fatrt_print_(facts);
        return;
    }
    fatrt_write_values_(record, facts->format, facts->values);
    fatrt_write_record_(record, facts);
    FATRT_FENCE_();
    record->ready = 1;
}

/* A function of its own: for gfx11, clang 22 expands a trap into several blocks, and then fails to
 * finish the code that it had placed after them. */
static FATRT_ANYWHERE_ FATRT_NOINLINE_ __attribute__((noreturn, unused)) void fatrt_trap_(void) {
    for (;;)
        FATRT_TRAP_();
}

static FATRT_ANYWHERE_ FATRT_NOINLINE_ __attribute__((noreturn, unused)) void
fatrt_fail_(fatrt_facts_at_ facts) {
    /* The thread that wins the claim writes the record inside the loop in which the others wait, so
     * that it makes progress in a wave that runs in lockstep. The loop ends after some tens of
     * seconds, in case that thread has died. */
    FATRT_ROLLED_
    for (unsigned waits = 0; waits < 1U << 25; waits++) {
        volatile unsigned *claim = fatrt_claim_word_();
        unsigned old = *claim;
        if (old == 2)
            break;
        if (old == 0)
            FATRT_CLAIM_(claim, old);
        if (old == 0) {
            fatrt_publish_(facts);
            FATRT_FENCE_();
            *fatrt_claim_word_() = 2;
        }
        FATRT_PAUSE_();
    }
#ifdef FATRT_STOP_
    if (fatrt_channel_()->host_stop) /* it returns if this thread is not in a launch */
        FATRT_STOP_(fatrt_channel_()->host_stop);
#endif
    fatrt_trap_();
}

#endif
#endif
