/* Names the code at an address, from the file's own symbol table: dladdr knows only exports. */
#include "tools/trace/places.h"

#include "fatbin/elf_frame.h"
#include "tools/trace/objects.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_file(const struct elf_frame *file) {
    munmap((void *)(uintptr_t)file->bytes.data, file->bytes.size);
}

static bool open_file(const char *path, struct elf_frame *file) {
    static struct text ignored;
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
    close(descriptor);
    text_clear(&ignored);
    if (bytes == MAP_FAILED)
        return false;
    if (elf_frame_open((struct span){bytes, size}, file, &ignored))
        return true;
    munmap(bytes, size);
    return false;
}

bool file_has_section(const char *path, const char *name) {
    struct elf_frame file;
    if (!open_file(path, &file))
        return false;
    bool has_it = elf_frame_section(&file, name).size;
    close_file(&file);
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

void place_of(const void *address, struct place *place) {
    struct object object;
    struct elf_frame file;
    uintptr_t inside = (uintptr_t)address - 1;
    bool loaded = object_holding(inside, &object);
    snprintf(place->library, sizeof place->library, "%s", last_part(object.path));
    snprintf(place->function, sizeof place->function, "%s0x%" PRIxPTR, loaded ? "+" : "",
             inside - object.base);
    if (loaded && open_file(object.path, &file)) {
        const char *name = function_at(&file, ".symtab", ".strtab", inside - object.base);
        name = name ? name : function_at(&file, ".dynsym", ".dynstr", inside - object.base);
        if (name)
            snprintf(place->function, sizeof place->function, "%s", name);
        close_file(&file);
    }
    place->owner = object_is_ours(&object)       ? OWNER_FATRT
                   : is_system_file(object.path) ? OWNER_SYSTEM
                   : is_vendor_file(object.path) || is_vendor_function(place->function)
                       ? OWNER_VENDOR
                       : OWNER_PROGRAM;
}

/* cudart starts the driver through pthread_once, whose frames lie between two of its own. */
static size_t frames_of_libc_within(const struct deed *deed, size_t first, const char *library) {
    static struct place place;
    for (size_t i = first; i <= first + 2 && i < DEED_FRAMES && deed->frames[i]; i++) {
        place_of(deed->frames[i], &place);
        if (place.owner != OWNER_SYSTEM)
            return place.owner == OWNER_VENDOR && strcmp(place.library, library) == 0 ? i - first
                                                                                      : 0;
    }
    return 0;
}

/* A function that ends with a call leaves no frame, so libc may seem to have made that call. It is
 * the program's if the outermost of the vendor's frames is a public function. */
void blame_for(const struct deed *deed, struct blame *blame) {
    bool inside_vendor = false;
    snprintf(blame->call, sizeof blame->call, "%s", deed->hook ? deed->hook->name : "dlclose");
    for (size_t i = 0; i == 0 || (i < DEED_FRAMES && deed->frames[i]); i++) {
        blame->frame = i;
        place_of(deed->frames[i], &blame->place);
        if (blame->place.owner != OWNER_VENDOR)
            break;
        inside_vendor = !is_cudart_call(blame->place.function);
        if (!inside_vendor)
            snprintf(blame->call, sizeof blame->call, "%.63s", blame->place.function);
        i += frames_of_libc_within(deed, i + 1, blame->place.library);
    }
    blame->housekeeping = inside_vendor && blame->place.owner == OWNER_SYSTEM;
    if (blame->place.owner == OWNER_FATRT) { /* which called main */
        struct object program;
        object_holding(getauxval(AT_PHDR), &program);
        snprintf(blame->place.library, sizeof blame->place.library, "%s", last_part(program.path));
        snprintf(blame->place.function, sizeof blame->place.function, "main");
    }
}

static void describe_place(const struct place *place, struct text *out) {
    text_add(out, "%s (%s)", place->function,
             place->library[0] ? place->library : "in no loaded file");
}

void describe_deed(const struct deed *deed, struct text *out) {
    static struct blame blame;
    if (!deed->frames[0]) {
        text_add(out, "a call that was not seen");
        return;
    }
    blame_for(deed, &blame);
    text_add(out, "%s, called by ", blame.call);
    if (blame.place.owner == OWNER_SYSTEM)
        text_add(out, "an exit handler or another function that libc ran");
    else
        describe_place(&blame.place, out);
}

void describe_frames(const void *const *frames, size_t count, struct text *out) {
    static struct place place;
    for (size_t i = 0; i < count && frames[i]; i++) {
        place_of(frames[i], &place);
        if (place.owner == OWNER_FATRT)
            continue;
        text_add(out, "%s", out->length ? "\n" : "");
        describe_place(&place, out);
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
    close_file(&file);
    return has;
}
