/* Chooses the images of a device link, runs a linker on them, and explains why that fails. */
#include "backend/cuda/link/link.h"

#include "fatbin/format/nvidia/container.h"
#include "fatbin/format/nvidia/ptx.h"
#include "fatbin/match/match.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_NAMED = 10,
    MAX_NAME_SIZE = 1024
};

bool link_accepts(const struct image *image, const struct target *target) {
    char suffix = image->target.suffix;
    return (!suffix || suffix == target->suffix || target->suffix == 'a') &&
           image->kind != IMAGE_TILEIR &&
           (image_runs_on(image, target) || image_runs_once_linked(image, target));
}

static int rank(const struct image *image) {
    return image->kind == IMAGE_CUBIN ? 2 : image->kind == IMAGE_LTOIR;
}

bool link_prefers(const struct image *image, const struct image *other) {
    return rank(image) != rank(other) ? rank(image) > rank(other)
                                      : image_is_preferred(image, other);
}

size_t link_count_of_kind(const struct link_job *job, enum image_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < job->count; i++)
        count += job->inputs[i]->image.kind == kind;
    return count;
}

struct span link_input_bytes(const struct link_input *input, struct blob *storage) {
    struct image image = input->image;
    struct text ignored;
    text_clear(&ignored);
    image.part.index = 0; /* the linker finds it in its concatenated entry */
    if (image.compression || image.opaque || (image.kind == IMAGE_LTOIR && image.entry.size))
        container_add_entry(storage, &image);
    else if (image.kind != IMAGE_PTX)
        return image.payload;
    else if (!ptx_clean(image.payload, storage, &ignored)) { /* the linker says what is wrong */
        storage->size = 0;
        blob_append(storage, image.payload);
        blob_append_zeros(storage, 1);
    }
    return storage->failed ? (struct span){0} : blob_span(storage);
}

/* The lines about symbols, of which only the first few are printed. */
struct findings {
    symbol_namer *add_name;
    struct text *out;
    size_t count;
    const char *advice;
};

static bool begin_finding(struct findings *findings, const char *symbol) {
    if (++findings->count > MAX_NAMED)
        return false;
    text_add(findings->out, "\n");
    findings->add_name(symbol, findings->out);
    return true;
}

static bool end_findings(const struct findings *findings) {
    if (findings->count > MAX_NAMED)
        text_add(findings->out, "\nSo are %zu more.", findings->count - MAX_NAMED);
    if (findings->advice)
        text_add(findings->out, "\n%s", findings->advice);
    return findings->count == 0;
}

static const char *advice_for(const char *missing) {
    if (after_prefix(missing, "__nv_"))
        return "The __nv_ functions are in libdevice, which is bitcode for the compiler: link it "
               "before the code is generated, as clang's -mlink-builtin-bitcode does.";
    if (after_prefix(missing, "cuda") || after_prefix(missing, "__cuda"))
        return "The device runtime is in the toolkit's libcudadevrt.a.";
    return NULL;
}

static void add_missing(struct findings *findings, const struct link_symbol *symbol,
                        const char *input) {
    if (!findings->advice)
        findings->advice = advice_for(symbol->name);
    if (!begin_finding(findings, symbol->name))
        return;
    text_add(findings->out, " is not defined, and ");
    if (symbol->user) {
        findings->add_name(symbol->user, findings->out);
        text_add(findings->out, " in ");
    }
    text_add(findings->out, "%s needs it.", input);
}

bool link_check_alone(const struct link_input *input, symbol_namer *add_name, struct text *why) {
    struct findings findings = {.add_name = add_name, .out = why};
    const struct link_symbol *symbol = NULL;
    for (size_t i = 0; (symbol = link_symbol_at(&input->symbols, i)); i++)
        if (link_symbol_stops_load(symbol, input->image.kind))
            add_missing(&findings, symbol, input->name);
    return end_findings(&findings);
}

/* The first of the inputs before `end` that defines the name at least that strongly, or null. */
static const struct link_input *find_definer(const struct link_job *job, size_t end,
                                             const char *name, enum binding binding) {
    for (size_t i = 0; i < end; i++) {
        const struct link_symbol *found = link_symbols_definition(&job->inputs[i]->symbols, name);
        if (found && found->binding >= binding)
            return job->inputs[i];
    }
    return NULL;
}

/* nvJitLink 13.0 prints a second definition to standard error, and then succeeds with the first. */
static bool check_definitions(const struct link_job *job, struct text *why) {
    struct findings findings = {.add_name = job->add_name, .out = why};
    for (size_t i = 1; i < job->count; i++) {
        const struct link_symbol *symbol = NULL;
        for (size_t k = 0; (symbol = link_symbol_at(&job->inputs[i]->symbols, k)); k++) {
            const struct link_input *first =
                symbol->binding == BINDING_STRONG
                    ? find_definer(job, i, symbol->name, BINDING_STRONG)
                    : NULL;
            if (first && begin_finding(&findings, symbol->name))
                text_add(why, " is defined twice, in %s and in %s.", first->name,
                         job->inputs[i]->name);
        }
    }
    return end_findings(&findings);
}

static bool log_quotes(const struct text *log, const char *name) {
    size_t length = strlen(name);
    for (const char *at = log->chars; (at = strchr(at, '\''));)
        if (strncmp(++at, name, length) == 0 && at[length] == '\'')
            return true;
    return false;
}

/* The linker drops unused functions, and may see definitions that we cannot, so its log decides
 * which of the symbols are missing. */
static void find_missing(const struct link_job *job, const struct link_input *input,
                         const struct text *log, struct findings *findings) {
    const struct link_symbol *symbol = NULL;
    for (size_t i = 0; (symbol = link_symbol_at(&input->symbols, i)); i++)
        if (symbol->binding == BINDING_NEEDED && log_quotes(log, symbol->name) &&
            !find_definer(job, job->count, symbol->name, BINDING_WEAK))
            add_missing(findings, symbol, input->name);
}

/* The symbols of LTO-IR cannot be read, but those of the PTX that it compiles to can. */
static void find_missing_in_lto_ir(const struct linker *linker, const struct link_job *job,
                                   const struct text *log, struct findings *findings) {
    size_t count = link_count_of_kind(job, IMAGE_LTOIR);
    if (count == 0)
        return;
    const struct link_input **inputs = calloc(count, sizeof(struct link_input *));
    struct link_job to_ptx = *job;
    struct link_result result = {0};
    struct text name;
    text_clear(&name);
    to_ptx.inputs = inputs;
    to_ptx.count = 0;
    to_ptx.product = LINK_PTX;
    for (size_t i = 0; inputs && i < job->count; i++)
        if (job->inputs[i]->image.kind == IMAGE_LTOIR) {
            text_add(&name, "%s%s", to_ptx.count ? " or " : "", job->inputs[i]->name);
            inputs[to_ptx.count++] = job->inputs[i];
        }
    if (inputs && linker->run(linker, &to_ptx, &result)) {
        struct link_input ptx = {.name = name.chars,
                                 .image = {.kind = IMAGE_PTX, .payload = blob_span(&result.code)}};
        link_symbols_read(&ptx.image, &ptx.symbols);
        find_missing(job, &ptx, log, findings);
        link_symbols_free(&ptx.symbols);
    }
    blob_free(&result.code);
    free((void *)inputs);
}

/* Appends the linker's own words, with the names that it quotes demangled. */
static void add_log(const struct linker *linker, const struct link_job *job, const struct text *log,
                    struct text *why) {
    struct span rest = span_of_string(log->chars);
    while (rest.size && rest.data[rest.size - 1] == '\n')
        rest.size--;
    text_add(why, "\n%s says: ", linker->name);
    for (const uint8_t *end = rest.data + rest.size; rest.size;) {
        struct span word = span_cut(&rest, '\'');
        char name[MAX_NAME_SIZE];
        if (span_starts_with(word, "_Z") && word.size < sizeof name) {
            snprintf(name, sizeof name, "%.*s", (int)word.size, word.data);
            job->add_name(name, why);
        } else {
            text_add(why, "%.*s", (int)word.size, word.data);
        }
        if (word.data + word.size < end)
            text_add(why, "'");
    }
}

static void explain(const struct linker *linker, const struct link_job *job, const struct text *log,
                    struct text *why) {
    struct findings findings = {.add_name = job->add_name, .out = why};
    if (strstr(log->chars, "Undefined reference") || strstr(log->chars, "Unresolved extern")) {
        for (size_t i = 0; i < job->count; i++)
            find_missing(job, job->inputs[i], log, &findings);
        find_missing_in_lto_ir(linker, job, log, &findings);
    }
    if (end_findings(&findings))
        add_log(linker, job, log, why);
}

bool link_run(const struct linker *linker, const struct link_job *job, struct link_result *result,
              struct text *why) {
    if (!check_definitions(job, why))
        return false;
    bool is_linked =
        linker->run(linker, job, result) && !strstr(result->errors.chars, "Multiple definition");
    if (result->code.failed)
        return refuse(why, "\nout of memory");
    if (!is_linked)
        explain(linker, job, &result->errors, why);
    return is_linked;
}
