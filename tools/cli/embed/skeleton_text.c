/* Writes a skeleton as C. Here the module's name is the only text from the user that appears
 * outside a comment. */
#include "tools/cli/embed/skeleton.h"

#include <inttypes.h>

enum {
    MAX_LISTED = 1000
};

void skeleton_write_comment(const char *name, FILE *out) {
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        if (*c > ' ' && *c < 0x7f && !strchr("*/\\?<>", *c))
            fputc(*c, out);
        else
            fprintf(out, "<%02x>", *c);
}

static void write_params(const struct symbol *kernel, FILE *out) {
    fputs(kernel->params_known ? "(" : "(unknown", out);
    struct cursor cursor = cursor_at(blob_span(&kernel->params), 0);
    while (kernel->params_known && cursor_more(&cursor)) {
        fputs(cursor.at ? ", " : "", out);
        fprintf(out, "%u", cursor_u32(&cursor));
    }
    fputs(")", out);
}

static void write_list(const char *title, const struct symbol_list *list, bool kernels, FILE *out) {
    if (list->count)
        fprintf(out, " *\n * %s\n", title);
    for (size_t i = 0; i < list->count && i < MAX_LISTED; i++) {
        fputs(" *   ", out);
        skeleton_write_comment(list->items[i].name, out);
        if (kernels)
            write_params(&list->items[i], out);
        else
            fprintf(out, ": %" PRIu64, list->items[i].size);
        fputs("\n", out);
    }
    if (list->count > MAX_LISTED)
        fprintf(out, " *   and %zu more\n", list->count - MAX_LISTED);
}

/* Each @ stands for the module's name. */
static void write_template(const struct skeleton *skeleton, const char *template, FILE *out) {
    for (; *template; template++)
        if (*template == '@')
            fputs(skeleton->name, out);
        else
            fputc(*template, out);
}

void skeleton_write_header(const struct skeleton *skeleton, char *const *images, FILE *out) {
    const struct symbols *symbols = &skeleton->payload->symbols;
    write_template(skeleton,
                   SKELETON_MARK
                   "\n"
                   "#ifndef FATRT_SKELETON_@_H\n"
                   "#define FATRT_SKELETON_@_H\n\n"
                   "#include <fatrt/fatrt.h>\n\n"
                   "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                   "/* The module. It may be asked for at any time, even before main.\n",
                   out);
    write_list("Kernels, with their parameters' sizes:", &symbols->kernels, true, out);
    write_list("Variables, with their sizes:", &symbols->variables, false, out);
    write_template(skeleton,
                   " */\n"
                   "fatrt_module @_module(void);\n\n"
                   "/* Ends the module for good. exit and dlclose do this; it is for code that is\n"
                   " * unmapped in another way. */\n"
                   "fatrt_status @_unregister(void);\n\n"
                   "#ifdef __cplusplus\n}\n#endif\n",
                   out);
    skeleton_write_launches(skeleton, images, out);
    fputs("\n#endif\n", out);
}

/* 64-bit integers compile several times faster than bytes, and need no escapes. */
static void write_array(const char *name, const char *section, const struct blob *bytes,
                        FILE *out) {
    if (bytes->size == 0)
        return;
    fprintf(out, "\n__attribute__((section(\"%s\"), aligned(%u))) static const uint64_t %s[] = {",
            section, section_alignment(section), name);
    for (size_t at = 0; at < bytes->size; at += 8) {
        struct cursor cursor = cursor_at(blob_span(bytes), at);
        uint64_t word = cursor_uint(&cursor, bytes->size - at < 8 ? bytes->size - at : 8);
        fprintf(out, "%s%#" PRIx64 ",", at % 40 ? "" : "\n", word);
    }
    fputs("\n};\n", out);
}

static void write_range(const char *name, const struct blob *bytes, FILE *out) {
    fprintf(out, "    {%s, %zu},\n", bytes->size ? name : "NULL", bytes->size);
}

void skeleton_write_source(const struct skeleton *skeleton, FILE *out) {
    const struct payload *payload = skeleton->payload;
    fputs(SKELETON_MARK "\n#include <fatrt/embedded.h>\n", out);
    if (skeleton->uses_atexit)
        fputs("\n#include <stdlib.h>\n\n"
              "/* This object's own atexit, which dlclose honours, and not a sanitizer's. */\n"
              "__asm__(\".hidden atexit\");\n",
              out);
    write_array("manifest", MANIFEST_SECTION, &payload->manifest, out);
    write_array("cuda_image", CUDA_CODE_SECTION, &payload->cuda, out);
    write_array("hip_image", HIP_CODE_SECTION, &payload->hip, out);
    write_array("host_image", HOST_CODE_SECTION, &payload->host, out);
    if (skeleton->uses_atexit)
        fputs("\nstatic int install_destructor(void);\n", out);
    write_template(skeleton,
                   "\nstatic fatrt_embedded descriptor = {\n"
                   "    sizeof(fatrt_embedded),\n    {0},\n    \"@\",\n",
                   out);
    fprintf(out, "    %s,\n", skeleton->uses_atexit ? "install_destructor" : "NULL");
    write_range("manifest", &payload->manifest, out);
    write_range("cuda_image", &payload->cuda, out);
    write_range("hip_image", &payload->hip, out);
    write_range("host_image", &payload->host, out);
    fputs("};\n\n", out);
    if (skeleton->uses_atexit)
        fputs("static void destructor(void) { fatrt_embedded_exit(&descriptor); }\n"
              "static int install_destructor(void) { return atexit(destructor); }\n",
              out);
    fprintf(out,
            "__attribute__((constructor(%u))) static void fatrt_constructor(void) {\n"
            "    fatrt_embedded_register(&descriptor);\n}\n",
            skeleton->priority);
    write_template(
        skeleton,
        "__attribute__((destructor)) static void fini(void) { fatrt_embedded_fini(&descriptor); }\n"
        "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n"
        "/* Protected, so that a plugin gets its own module even if another has the same name. */\n"
        "__attribute__((visibility(\"protected\"))) fatrt_module @_module(void);\n"
        "__attribute__((visibility(\"protected\"))) fatrt_status @_unregister(void);\n"
        "fatrt_module @_module(void) { return fatrt_embedded_module(&descriptor); }\n"
        "fatrt_status @_unregister(void) { return fatrt_embedded_unregister(&descriptor); }\n"
        "#ifdef __cplusplus\n}\n#endif\n",
        out);
}
