/* Finds what makes the driver refuse an image on any GPU, though it is not damaged. The rules for
 * PTX are those of ptxas 13.0. */
#include "fatbin/inspect/check/flaws.h"

#include "fatbin/format/nvidia/link_symbols.h"
#include "fatbin/format/nvidia/ptx.h"
#include "fatbin/inspect/check/releases.h"

enum {
    FIRST_PTX_WITH_SUFFIX_A = 80,
    FIRST_PTX_WITH_SUFFIX_F = 88
};

static bool check_target(const struct image *ptx, struct text *why) {
    uint32_t version = 10U * ptx->version_major + ptx->version_minor;
    const struct target *target = &ptx->target;
    struct capability known = capability_of(target->number);
    uint32_t first = target->suffix == 'f'   ? FIRST_PTX_WITH_SUFFIX_F
                     : target->suffix == 'a' ? FIRST_PTX_WITH_SUFFIX_A
                                             : 0;
    first = known.first_ptx > first ? known.first_ptx : first;
    if (!ptx_version_exists(version))
        return refuse(why, "PTX has no version %u.%u", ptx->version_major, ptx->version_minor);
    if (driver_for_ptx(version) == FATRT_DRIVER_UNKNOWN || target->number < 20)
        return true;
    if (!known.number || (target->suffix && target->number < (target->suffix == 'a' ? 90 : 100)))
        return refuse(why, "PTX has no target %s", target_name(target).chars);
    return version >= first ||
           refuse(why, "its target %s needs PTX version %u.%u, and it states %u.%u",
                  target_name(target).chars, first / 10, first % 10, ptx->version_major,
                  ptx->version_minor);
}

static bool check_header(const struct image *ptx, struct text *why) {
    static const char *const options[] = {
        "sm_", "compute_", "debug", "texmode_unified", "texmode_independent", "map_f64_to_f32"};
    struct cursor cursor = cursor_at(ptx->payload, 0);
    struct span token;
    ptx_next_token(&cursor);
    ptx_next_token(&cursor);
    while (span_is(token = ptx_next_token(&cursor), ".target") || span_is(token, ",")) {
        struct span word = span_at_most(ptx_next_token(&cursor), 64);
        if (!span_starts_with_any(word, options, COUNT_OF(options)))
            return refuse(why, ".target has no option %.*s", (int)word.size, word.data);
    }
    if (span_is(token, ".address_size") && !span_is(ptx_next_token(&cursor), "64"))
        return refuse(why, "its addresses do not have 64 bits");
    return check_target(ptx, why);
}

/* The driver loads a relocatable cubin that needs nothing from another. */
static bool check_symbols(const struct image *plain, struct text *why) {
    struct link_symbols symbols = {0};
    link_symbols_read(plain, &symbols);
    const struct link_symbol *missing = link_symbols_first_missing(&symbols, plain->kind);
    if (missing && plain->kind == IMAGE_PTX)
        text_add(why, "it calls %.200s, which it does not define", missing->name);
    else if (missing)
        text_add(why, "it is a relocatable cubin, and needs %.200s", missing->name);
    bool is_whole = !missing;
    link_symbols_free(&symbols);
    return is_whole;
}

enum flaw flaw_of(const struct image *plain, struct text *why) {
    struct image ptx;
    if (plain->kind == IMAGE_PTX &&
        (!ptx_describe(plain->payload, &ptx, why) || !check_header(&ptx, why)))
        return FLAW_HEADER;
    return check_symbols(plain, why) ? FLAW_NONE : FLAW_UNLINKED;
}
