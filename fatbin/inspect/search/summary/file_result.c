/* Keeps what a package's verdict needs of each check, since the files are closed by then. */
#include "fatbin/inspect/search/summary/package.h"

#include "fatbin/inspect/check/verdict.h"
#include "util/text.h"

#include <ctype.h>

/* The length of a word such as "sm_90a", "cuda128" or "gfx942" at the start, or 0. */
static size_t target_word_length(const char *text) {
    static const char *const prefixes[] = {"sm_", "sm", "cuda", "cu", "rocm", "gfx"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *number = after_prefix(text, prefixes[i]);
        if (number && isdigit((unsigned char)number[0]) && isdigit((unsigned char)number[1]))
            return (size_t)(number - text) + strspn(number, "0123456789acf");
    }
    return 0;
}

/* The member's path without such words, or null if it has none. Only a word in the name of the file
 * or of its directory counts. */
static const char *variant_of(struct package_table *table, const char *path) {
    const char *start = path_basename(path);
    struct text key;
    bool has_word = false;
    for (start -= start > path; start > path && start[-1] != '/';)
        start--;
    text_clear(&key);
    text_put(&key, path, (size_t)(start - path));
    for (const char *rest = start; *rest;) {
        size_t length =
            rest > start && islower((unsigned char)rest[-1]) ? 0 : target_word_length(rest);
        has_word |= length > 0;
        text_put(&key, length ? "*" : rest, 1);
        rest += length ? length : 1;
    }
    return has_word ? string_set_add(&table->strings, key.chars) : NULL;
}

/* The first with no evidence, or else the first that misses code; or null. */
static const fatrt_verdict *worst_verdict(const fatrt_check *check) {
    const fatrt_verdict *first = NULL;
    const fatrt_verdict *verdict = NULL;
    for (size_t i = 0; (verdict = fatrt_check_verdict(check, i)); i++) {
        if (verdict_may_miss_code(verdict) && !verdict->evidence[0])
            return verdict;
        first = !first && verdict_may_miss_code(verdict) ? verdict : first;
    }
    return first ? first : fatrt_check_verdict(check, 0);
}

/* "cubin sm_80 sm_90, ptx sm_90" */
static void list_images(const fatrt_file *file, const fatrt_container *container,
                        struct text *out) {
    size_t start = out->length;
    for (fatrt_image_kind kind = FATRT_IMAGE_UNKNOWN; kind <= FATRT_IMAGE_TILEIR; kind++) {
        size_t count = 0;
        for (size_t i = 0; kind != FATRT_IMAGE_HOST && i < container->image_count; i++) {
            const fatrt_image *image = fatrt_file_image(file, container->first_image + i);
            if (image->kind != kind)
                continue;
            if (count++ == 0)
                text_add(out, "%s%s", out->length > start ? ", " : "", fatrt_image_kind_name(kind));
            text_add(out, " %s", image->arch);
        }
    }
}

static void explain(const fatrt_file *file, const fatrt_verdict *verdict, struct text *rule) {
    text_add(rule, "%s",
             verdict->missing_count
                 ? "its image for this GPU lacks kernels that its other images have"
                 : verdict->rule);
    if (verdict->outcome != FATRT_RUNS_NOT || verdict->image == SIZE_MAX)
        return;
    text_add(rule, " (it has ");
    list_images(file, fatrt_file_container(file, verdict->container), rule);
    text_add(rule, ")");
}

void package_add_check(struct package_table *table, const char *path, const fatrt_file *file,
                       size_t gpu, const fatrt_check *check) {
    struct package *package = package_of(table, path);
    struct file_result result = {.gpu = gpu, .info = *fatrt_check_describe(check), .fix = ""};
    const fatrt_verdict *verdict = result.info.passes ? NULL : worst_verdict(check);
    struct text rule;
    for (struct package *each = package; each; each = each->archive) {
        each->has_code |= fatrt_file_describe(file)->image_count > 0;
        each->runs_code |= result.info.runs_code != 0;
    }
    if (!package || result.info.coverage == FATRT_COVERAGE_SKIPPED)
        return;
    text_clear(&rule);
    if (verdict) {
        explain(file, verdict, &rule);
        result.fix = string_set_add(&table->strings, verdict->fix);
    }
    result.rule = string_set_add(&table->strings, rule.chars);
    result.path = string_set_add(&table->strings, path);
    result.variant = variant_of(table, path);
    result.info.driver_reason = string_set_add(&table->strings, result.info.driver_reason);
    blob_append(&package->results, SPAN_OF(&result));
    table->out_of_memory |= package->results.failed;
}
