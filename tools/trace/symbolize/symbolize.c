/* Turns addresses into function names. It reads the file's own symbol table, since dladdr knows
 * only exported symbols. */
#include "tools/trace/symbolize/symbolize.h"

#include "fatbin/format/elf_frame.h"
#include "fatbin/format/host_sections.h"
#include "tools/preload/loaded_objects.h"
#include "tools/preload/mapping.h"
#include "tools/trace/symbolize/closed_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>

enum {
    MAX_REMEMBERED = 128
};

static bool open_file(const char *path, struct elf_frame *file) {
    static struct text ignored;
    struct span bytes = mapping_open(path);
    text_clear(&ignored);
    if (bytes.size && elf_frame_open(bytes, file, &ignored))
        return true;
    mapping_close(bytes);
    return false;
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

const struct code_file *file_at(uintptr_t address) {
    const struct code_file *loaded = code_file_holding(address);
    const struct closed_file *closed = loaded ? NULL : closed_file_holding(address);
    return closed ? &closed->file : loaded;
}

/* False if the file could not be opened, which may be for lack of descriptors. */
static bool read_function_name(const struct code_file *file, struct location *location) {
    struct elf_frame elf;
    uint64_t offset = location->address - file->base;
    if (!open_file(file->path, &elf))
        return false;
    const char *name = function_at(&elf, ".symtab", ".strtab", offset);
    name = name ? name : function_at(&elf, ".dynsym", ".dynstr", offset);
    if (name && code_file_matches(file, &elf))
        snprintf(location->function, sizeof location->function, "%s", name);
    mapping_close(elf.bytes);
    return true;
}

static enum owner owner_of(const struct code_file *file, const char *function) {
    uintptr_t here = (uintptr_t)owner_of;
    if (file->start <= here && here < file->end)
        return OWNER_FATRT;
    if (is_system_file(file->name))
        return OWNER_SYSTEM;
    return is_vendor_file(file->name) || is_vendor_function(function) ? OWNER_VENDOR
                                                                      : OWNER_PROGRAM;
}

/* True if the result holds until a file is unloaded. */
static bool look_up(uintptr_t address, struct location *location) {
    const struct code_file *file = file_at(address);
    location->address = address;
    snprintf(location->library, sizeof location->library, "%s", file ? file->name : "");
    snprintf(location->function, sizeof location->function, "%s0x%" PRIxPTR, file ? "+" : "",
             address - (file ? file->base : 0));
    bool was_read = file && read_function_name(file, location);
    location->owner = file ? owner_of(file, location->function) : OWNER_PROGRAM;
    return was_read && code_file_holding(address);
}

/* A finding asks about most frames several times, and a framework's file has a million symbols. */
void symbolize(const void *address, struct location *location) {
    static struct location known[MAX_REMEMBERED];
    static size_t count;
    static uint64_t unloads;
    uintptr_t inside = (uintptr_t)address - 1;
    uint64_t unloads_now = unload_count();
    count = unloads == unloads_now ? count : 0;
    unloads = unloads_now;
    for (size_t i = 0; i < count && i < MAX_REMEMBERED; i++)
        if (known[i].address == inside) {
            *location = known[i];
            return;
        }
    if (look_up(inside, location))
        known[count++ % MAX_REMEMBERED] = *location;
}

/* "scale" for _ZN2ns5scaleIfEEvPT_, and all of a name that is not mangled. */
static struct span unqualified_name(const char *function) {
    struct span name = span_of_string(function);
    if (!span_starts_with(name, "_Z"))
        return name;
    struct span rest = span_from(name, strspn(function, "_ZNL"));
    for (uint64_t size; span_take_number(&rest, &size); rest = span_from(rest, size)) {
        name = span_at_most(rest, size);
        size += span_starts_with(span_from(rest, size), "L"); /* the next part is static */
    }
    return name;
}

/* nvcc's host stub has the kernel's own name. It calls "__device_stub_" and the kernel's mangled
 * name, or for a template "__wrapper__device_stub_" and its plain name. */
static bool is_host_stub(const char *function, const char *callee) {
    char wanted[NAME_MAX];
    struct span name = unqualified_name(function);
    const char *mangled = strstr(callee, "__device_stub__Z");
    if (mangled)
        snprintf(wanted, sizeof wanted, "%zu%.*s", name.size, (int)name.size, name.data);
    else
        snprintf(wanted, sizeof wanted, "__wrapper__device_stub_%.*sI", (int)name.size, name.data);
    return strstr(mangled ? mangled : callee, wanted);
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
    static struct location callee;
    bool inside_vendor = false;
    callee.function[0] = '\0';
    blame->host_stub[0] = '\0';
    snprintf(blame->call, sizeof blame->call, "%s", site->callee ? site->callee->name : "dlclose");
    for (size_t i = 0; i == 0 || (i < CALL_SITE_FRAMES && site->frames[i]); i++) {
        blame->frame = i;
        symbolize(site->frames[i], &blame->location);
        if (blame->location.owner == OWNER_PROGRAM && i + 1 < CALL_SITE_FRAMES &&
            site->frames[i + 1] && is_host_stub(blame->location.function, callee.function)) {
            memcpy(blame->host_stub, blame->location.function, sizeof blame->host_stub);
            callee.function[0] = '\0';
            inside_vendor = false;
            continue;
        }
        if (blame->location.owner != OWNER_VENDOR)
            break;
        callee = blame->location;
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
        blame->location.address = 0;
    }
}

bool file_has_private_runtime(const char *path) {
    static const char call[] = "__cudaRegisterFatBinary";
    struct elf_frame file;
    if (!open_file(path, &file))
        return false;
    struct span imports = elf_frame_section(&file, ".dynstr");
    bool has = elf_frame_section(&file, CUDA_WRAPPER_SECTION).size && imports.size &&
               !memmem(imports.data, imports.size, call, sizeof call);
    mapping_close(file.bytes);
    return has;
}
