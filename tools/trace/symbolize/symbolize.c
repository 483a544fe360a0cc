/* Turns addresses into function names. It reads the file's own symbol table, since dladdr knows
 * only exported symbols. */
#include "tools/trace/symbolize/symbolize.h"

#include "fatbin/format/elf_frame.h"
#include "tools/preload/loaded_objects.h"
#include "tools/trace/symbolize/mapping.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>

static bool open_file(const char *path, struct elf_frame *file) {
    static struct text ignored;
    struct span bytes = mapping_open(path);
    text_clear(&ignored);
    if (bytes.size && elf_frame_open(bytes, file, &ignored))
        return true;
    mapping_close(bytes);
    return false;
}

bool file_has_section(const char *path, const char *name) {
    struct elf_frame file;
    if (!open_file(path, &file))
        return false;
    bool has_it = elf_frame_section(&file, name).size;
    mapping_close(file.bytes);
    return has_it;
}

static const char *function_at(const struct elf_frame *file, const char *table, const char *strings,
                               uint64_t offset) {
    struct span symbols = elf_frame_section(file, table);
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= symbols.size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols.data + at, sizeof symbol);
        unsigned type = ELF64_ST_TYPE(symbol.st_info); /* HIP's stub is a variable */
        if ((type == STT_FUNC || type == STT_OBJECT) && offset - symbol.st_value < symbol.st_size)
            return span_string(elf_frame_section(file, strings), symbol.st_name);
    }
    return NULL;
}

static bool is_cudart_call(const char *function) {
    return strncmp(function, "cuda", 4) == 0 && function[4] >= 'A' && function[4] <= 'Z';
}

static bool is_vendor_function(const char *function) {
    static const char *const marks[] = {"libcudart_static_", "__cuda", "__hip", "__device_stub_",
                                        "cudaLaunchKernel"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(function, marks[i]))
            return true;
    return is_cudart_call(function);
}

void symbolize(const void *address, struct location *location) {
    struct loaded_object object;
    struct elf_frame file;
    uintptr_t inside = (uintptr_t)address - 1;
    bool loaded = object_holding(inside, &object);
    snprintf(location->library, sizeof location->library, "%s", path_basename(object.path));
    snprintf(location->function, sizeof location->function, "%s0x%" PRIxPTR, loaded ? "+" : "",
             inside - object.base);
    if (loaded && open_file(object.path, &file)) {
        const char *name = function_at(&file, ".symtab", ".strtab", inside - object.base);
        name = name ? name : function_at(&file, ".dynsym", ".dynstr", inside - object.base);
        if (name)
            snprintf(location->function, sizeof location->function, "%s", name);
        mapping_close(file.bytes);
    }
    location->owner = object_is_ours(&object)       ? OWNER_FATRT
                      : is_system_file(object.path) ? OWNER_SYSTEM
                      : is_vendor_file(object.path) || is_vendor_function(location->function)
                          ? OWNER_VENDOR
                          : OWNER_PROGRAM;
}

/* cudart starts the driver through pthread_once, whose frames lie between two of its own. */
static size_t frames_of_libc_within(const struct call_site *site, size_t first,
                                    const char *library) {
    static struct location location;
    for (size_t i = first; i <= first + 2 && i < CALL_SITE_FRAMES && site->frames[i]; i++) {
        symbolize(site->frames[i], &location);
        if (location.owner != OWNER_SYSTEM)
            return location.owner == OWNER_VENDOR && strcmp(location.library, library) == 0
                       ? i - first
                       : 0;
    }
    return 0;
}

/* A tail call leaves no frame, so libc may seem to have made the call. It counts as the program's
 * if the outermost of the vendor's frames is a public function. */
void blame_for(const struct call_site *site, struct blame *blame) {
    bool inside_vendor = false;
    snprintf(blame->call, sizeof blame->call, "%s", site->callee ? site->callee->name : "dlclose");
    for (size_t i = 0; i == 0 || (i < CALL_SITE_FRAMES && site->frames[i]); i++) {
        blame->frame = i;
        symbolize(site->frames[i], &blame->location);
        if (blame->location.owner != OWNER_VENDOR)
            break;
        inside_vendor = !is_cudart_call(blame->location.function);
        if (!inside_vendor)
            snprintf(blame->call, sizeof blame->call, "%.63s", blame->location.function);
        i += frames_of_libc_within(site, i + 1, blame->location.library);
    }
    blame->housekeeping = inside_vendor && blame->location.owner == OWNER_SYSTEM;
    if (blame->location.owner == OWNER_FATRT) { /* our frame that called main */
        struct loaded_object program;
        object_holding(getauxval(AT_PHDR), &program);
        snprintf(blame->location.library, sizeof blame->location.library, "%s",
                 path_basename(program.path));
        snprintf(blame->location.function, sizeof blame->location.function, "main");
    }
}

static void describe_location(const struct location *location, struct text *out) {
    text_add(out, "%s (%s)", location->function,
             location->library[0] ? location->library : "in no loaded file");
}

void describe_call_site(const struct call_site *site, struct text *out) {
    static struct blame blame;
    if (!site->frames[0]) {
        text_add(out, "a call that was not seen");
        return;
    }
    blame_for(site, &blame);
    text_add(out, "%s, called by ", blame.call);
    if (blame.location.owner == OWNER_SYSTEM)
        text_add(out, "an exit handler or another function that libc ran");
    else
        describe_location(&blame.location, out);
}

void describe_frames(const void *const *frames, size_t count, struct text *out) {
    static struct location location;
    for (size_t i = 0; i < count && frames[i]; i++) {
        symbolize(frames[i], &location);
        if (location.owner == OWNER_FATRT)
            continue;
        text_add(out, "%s", out->length ? "\n" : "");
        describe_location(&location, out);
    }
}

bool file_has_private_runtime(const char *path) {
    static const char call[] = "__cudaRegisterFatBinary";
    struct elf_frame file;
    if (!open_file(path, &file))
        return false;
    struct span imports = elf_frame_section(&file, ".dynstr");
    bool has = elf_frame_section(&file, ".nvFatBinSegment").size && imports.size &&
               !memmem(imports.data, imports.size, call, sizeof call);
    mapping_close(file.bytes);
    return has;
}
