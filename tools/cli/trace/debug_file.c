/* Finds the DWARF of a program or library, in the places where gdb looks. */
#include "tools/cli/trace/debug_file.h"

#include "tools/trace/log_format/file_identity.h"
#include "util/text.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

/* Opening a FIFO or a device may block, or have an effect. */
static Elf *open_regular(const char *path, struct stat *status) {
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return file >= 0 && fstat(file, status) == 0 ? elf_begin(file, ELF_C_READ_MMAP, NULL) : NULL;
}

static bool has_build_id(Elf *elf, const char *identity) {
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return size > 0 &&
           strcmp(identity_of_build_id((struct span){bytes, (size_t)size}).chars, identity) == 0;
}

static bool has_checksum(Elf *elf, GElf_Word checksum) {
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

static Dwarf *dwarf_with_units(Elf *elf) {
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    Dwarf_CU *unit = NULL;
    return dwarf && dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL) == 0 ? dwarf : NULL;
}

static Dwarf *follow_debuglink(Elf *elf, const char *path, const char *identity) {
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    GElf_Word checksum = 0;
    const char *name = dwelf_elf_gnu_debuglink(elf, &checksum);
    Dwarf *dwarf = NULL;
    for (size_t i = 0; name && !dwarf && i < COUNT_OF(places); i++) {
        char linked_path[PATH_MAX];
        struct stat status;
        snprintf(linked_path, sizeof linked_path, "%s%.*s%s%s", places[i][0],
                 (int)(path_basename(path) - path), path, places[i][1], name);
        Elf *linked = open_regular(linked_path, &status);
        if (linked && (is_build_id(identity) ? has_build_id(linked, identity)
                                             : has_checksum(linked, checksum)))
            dwarf = dwarf_with_units(linked);
    }
    return dwarf;
}

static Dwarf *open_by_build_id(const char *identity) {
    char path[PATH_MAX];
    struct stat status;
    if (strlen(identity) <= 2 || identity[strspn(identity, "0123456789abcdef")])
        return NULL;
    snprintf(path, sizeof path, DEBUG_ROOT "/.build-id/%.2s/%s.debug", identity, identity + 2);
    Elf *elf = open_regular(path, &status);
    return elf && has_build_id(elf, identity) ? dwarf_with_units(elf) : NULL;
}

Dwarf *debug_file_open(const char *path, const char *identity) {
    struct stat status;
    elf_version(EV_CURRENT);
    Elf *elf = open_regular(path, &status);
    bool is_same_build = elf && (has_build_id(elf, identity) ||
                                 strcmp(identity_of_status(&status).chars, identity) == 0);
    Dwarf *dwarf = is_same_build ? dwarf_with_units(elf) : NULL;
    if (!dwarf && is_same_build)
        dwarf = follow_debuglink(elf, path, identity);
    return dwarf ? dwarf : open_by_build_id(identity);
}
