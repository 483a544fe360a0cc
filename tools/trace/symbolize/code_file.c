/* Finds the file on disk that a loaded program or library came from. */
#include "tools/trace/symbolize/code_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_REMEMBERED = 16
};

static struct file_identity build_id_in(struct span notes, uint64_t alignment) {
    for (struct cursor cursor = cursor_at(notes, 0); cursor_more(&cursor);) {
        uint32_t name_size = cursor_u32(&cursor);
        uint32_t size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        struct span name = cursor_take(
            &cursor, round_up(sizeof(Elf64_Nhdr) + name_size, alignment) - sizeof(Elf64_Nhdr));
        struct span contents = cursor_take(&cursor, round_up(size, alignment));
        if (type == NT_GNU_BUILD_ID && span_starts_with(name, ELF_NOTE_GNU))
            return identity_of_build_id(span_at_most(contents, size));
    }
    return (struct file_identity){""};
}

struct build_id_search {
    const struct loaded_object *object;
    struct file_identity found;
};

static int take_build_id(struct dl_phdr_info *info, size_t size, void *state) {
    struct build_id_search *search = state;
    (void)size;
    if (info->dlpi_addr != search->object->base)
        return 0;
    for (size_t i = 0; i < info->dlpi_phnum && !search->found.chars[0]; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_NOTE && start >= search->object->start &&
            start + segment->p_memsz <= search->object->end)
            search->found = build_id_in((struct span){(const uint8_t *)start, segment->p_memsz},
                                        segment->p_align == 8 ? 8 : 4);
    }
    return 1;
}

struct file_identity loaded_build_id(const struct loaded_object *object) {
    struct build_id_search search = {object, {""}};
    dl_iterate_phdr(take_build_id, &search);
    return search.found;
}

static int take_unload_count(struct dl_phdr_info *info, size_t size, void *count) {
    (void)size;
    *(uint64_t *)count = info->dlpi_subs;
    return 1;
}

uint64_t unload_count(void) {
    uint64_t count = 0;
    dl_iterate_phdr(take_unload_count, &count);
    return count;
}

/* A line of /proc/self/maps is "START-END", four more words, and a path. */
static const char *path_if_holding(const char *line, uintptr_t address) {
    char *rest = NULL;
    uintptr_t start = strtoul(line, &rest, 16);
    bool holds = start <= address && *rest == '-' && address < strtoul(rest + 1, NULL, 16);
    return holds ? strchr(line, '/') : NULL;
}

/* The loader's name for a file may be relative to a directory that the program has left. The
 * kernel's is absolute, and ends in " (deleted)" once a linker has replaced the file. */
static const char *mapped_path(uintptr_t address) {
    static char chunk[4096];
    static char line[PATH_MAX];
    const char *path = NULL;
    size_t length = 0;
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return NULL;
    for (ssize_t count; !path && (count = read(maps, chunk, sizeof chunk)) > 0;)
        for (ssize_t i = 0; i < count && !path; i++) {
            if (chunk[i] == '\n') {
                line[length] = '\0';
                length = 0;
                path = path_if_holding(line, address);
            } else if (length + 1 < sizeof line) {
                line[length++] = chunk[i];
            }
        }
    close(maps);
    return path;
}

static void fill(const struct loaded_object *object, struct code_file *file) {
    struct stat status;
    const char *mapped = mapped_path(object->start);
    bool exists = mapped && stat(mapped, &status) == 0;
    file->base = object->base;
    file->start = object->start;
    file->end = object->end;
    file->identity = loaded_build_id(object);
    if (!file->identity.chars[0] && exists)
        file->identity = identity_of_status(&status);
    snprintf(file->name, sizeof file->name, "%s", path_basename(object->path));
    snprintf(file->path, sizeof file->path, "%s", exists ? mapped : object->path);
}

const struct code_file *code_file_holding(uintptr_t address) {
    static struct code_file files[MAX_REMEMBERED];
    static size_t count;
    static uint64_t unloads;
    struct loaded_object object;
    uint64_t unloads_now = unload_count();
    count = unloads == unloads_now ? count : 0;
    unloads = unloads_now;
    for (size_t i = 0; i < count && i < MAX_REMEMBERED; i++)
        if (files[i].start <= address && address < files[i].end)
            return &files[i];
    if (!object_holding(address, &object))
        return NULL;
    struct code_file *file = &files[count++ % MAX_REMEMBERED];
    fill(&object, file);
    return file;
}

static bool has_build_id(const struct elf_frame *file, const char *wanted) {
    for (uint64_t i = 0; i < file->section_count; i++) {
        Elf64_Shdr section = elf_frame_section_at(file, i);
        if (section.sh_type != SHT_NOTE)
            continue;
        struct file_identity found =
            build_id_in(span_slice(file->bytes, section.sh_offset, section.sh_size),
                        section.sh_addralign == 8 ? 8 : 4);
        if (strcmp(found.chars, wanted) == 0)
            return true;
    }
    return false;
}

bool code_file_matches(const struct code_file *file, const struct elf_frame *on_disk) {
    struct stat status;
    if (is_build_id(file->identity.chars))
        return has_build_id(on_disk, file->identity.chars);
    return stat(file->path, &status) == 0 &&
           strcmp(identity_of_status(&status).chars, file->identity.chars) == 0;
}
