/* Reads where the containers of each member lie, and has the writer for its kind write it. */
#include "fatbin/format/amd/bundle.h"
#include "fatbin/format/host_sections.h"
#include "fatbin/format/nvidia/container.h"
#include "fatbin/inspect/rewrite/layout/member.h"
#include "fatbin/inspect/scan/walk.h"
#include "util/order.h"

enum {
    MAX_SEARCHED_HEADERS = 1024 /* segments or sections, which are searched for each pointer */
};

static bool is_sequence(struct span bytes) {
    return format_of(bytes) == FORMAT_FATBIN || format_of(bytes) == FORMAT_BUNDLE;
}

static const char *why_fixed(const fatrt_prune *prune, const struct host_file *file,
                             const struct member *member) {
    const struct elf_frame *frame = &file->frame;
    if (!frame->section_count)
        return "it has no section headers";
    if (!file->relative_type)
        return "it is not for x86-64 or AArch64";
    if (mapped_file_skip_zeros(file_mapping(prune->file), frame->bytes, elf_frame_extent(frame)) <
        frame->bytes.size)
        return "data follows the end of the ELF file";
    if (frame->header.e_phnum > MAX_SEARCHED_HEADERS ||
        gpu_section_at(member, MAX_SEARCHED_HEADERS))
        return "it has over 1024 segments, or sections with GPU code";
    if (host_file_is_object(file))
        return frame->header.e_phnum || elf_file_find_type(&file->elf, SHT_REL)
                   ? "it is an unusual object"
                   : NULL;
    for (uint64_t i = 1; i < frame->section_count; i++) {
        Elf64_Shdr section = host_file_section(file, i);
        if (section.sh_type == SHT_RELA && !(section.sh_flags & SHF_ALLOC))
            return "it was linked with --emit-relocs";
        if (section.sh_type == SHT_REL || section.sh_type == SHT_SYMTAB_SHNDX ||
            i > SHN_LORESERVE / 2)
            return "it has an unusual table of sections or relocations";
    }
    return NULL;
}

/* The containers are in the order of their offsets, and the sections need not be. */
static void read_sections(const fatrt_prune *prune, const struct host_file *file,
                          struct member *member, size_t container) {
    struct blob sections = {0};
    const struct gpu_section *section = NULL;
    uint64_t end = 0;
    for (uint64_t i = 1; i < file->frame.section_count; i++) {
        Elf64_Shdr header = host_file_section(file, i);
        if (header.sh_type != SHT_PROGBITS || header.sh_size < CONTAINER_HEADER_SIZE ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        bool holds_only_code = is_container_section(elf_frame_section_name(&file->frame, &header));
        blob_append(&sections,
                    SPAN_OF(&((struct gpu_section){header.sh_offset, header.sh_size, header.sh_addr,
                                                   i, .holds_only_code = holds_only_code})));
    }
    if (!file->frame.section_count)
        blob_append(&sections,
                    SPAN_OF(&(struct gpu_section){.size = elf_frame_extent(&file->frame)}));
    sort_by_first_u64(&sections, sizeof *section);
    for (size_t i = 0; (section = blob_item(&sections, i, sizeof *section)); i++) {
        if (section->offset < end)
            continue;
        end = section->offset + section->size;
        slots_add_section(prune, member, *section,
                          host_file_section(file, section->index).sh_addralign, &container);
    }
    member->sections.failed |= sections.failed;
    blob_free(&sections);
}

static void read_member(fatrt_prune *prune, struct member *member, size_t container) {
    struct span bytes = member_bytes(prune, member);
    struct host_file file = {0};
    struct slot *slot = NULL;
    struct text ignored;
    text_clear(&ignored);
    if (is_sequence(bytes)) {
        slots_add_section(prune, member,
                          (struct gpu_section){.size = bytes.size, .holds_only_code = true},
                          BUNDLE_ALIGNMENT, &container);
        for (size_t i = 0; (slot = slot_at(member, i)); i++)
            slot->is_reached = true;
    } else if (format_of(bytes) == FORMAT_HOST_ELF && host_file_open(bytes, &file, &ignored)) {
        read_sections(prune, &file, member, container);
        member->why_fixed = why_fixed(prune, &file, member);
        if (!member->why_fixed)
            references_find(prune, &file, member);
    }
    host_file_close(&file);
}

/* A bundle's host entry holds the prune record, so one that has host code cannot be rewritten. */
static bool has_host_code(const fatrt_file *file, size_t index) {
    const fatrt_container *container = fatrt_file_container(file, index);
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image *image = &file_image(file, i)->image;
        if (image->kind == IMAGE_HOST && image->size > 1 && !image->record.size)
            return true;
    }
    return false;
}

static bool give_room(fatrt_prune *prune, const struct member *member) {
    const struct slot *slot = NULL;
    for (size_t i = 0; (slot = slot_at(member, i)); i++) {
        if (slot->container == SIZE_MAX || has_host_code(prune->file, slot->container))
            continue;
        prune->containers[slot->container].room = slot->size;
        prune->containers[slot->container].is_movable = slot_is_movable(slot);
    }
    return !(member->slots.failed || member->sections.failed || member->references.failed) ||
           prune_lacks_memory(prune);
}

bool members_read(fatrt_prune *prune) {
    const fatrt_file *file = prune->file;
    struct member *member = NULL;
    size_t next = 0;
    if (!is_archive(file->mapping.bytes))
        blob_append(&prune->members, SPAN_OF(&(struct member){.size = file->info.size}));
    else if (!archive_list_members(prune))
        return false;
    for (size_t i = 0; (member = member_at(prune, i)); i++) {
        size_t first = next;
        while (next < file->info.container_count &&
               (file_container(file, next)->mapping != &file->mapping ||
                fatrt_file_container(file, next)->offset < member->offset + member->size))
            next++;
        if (next > first)
            read_member(prune, member, first);
        mapped_file_touch(file_mapping(file), next > first ? member->size : 0);
        if (!give_room(prune, member))
            return false;
    }
    return !prune->members.failed || prune_lacks_memory(prune);
}

static void write_sequence(const fatrt_prune *prune, const struct member *member,
                           struct splice *out) {
    struct slot *slot = NULL;
    slots_place(prune, member, false);
    slots_write(prune, member, gpu_section_at(member, 0), false, out);
    for (size_t i = 0; (slot = slot_at(member, i)); i++)
        slot->result_at = slot->position;
}

static void write_in_place(fatrt_prune *prune, const struct member *member, struct splice *out) {
    struct edits edits = {.member = member};
    slots_place(prune, member, true);
    edits_put_containers(&edits, prune, true);
    edits_copy(&edits, 0, member->size, out);
    out->pieces.failed |= !edits_free(&edits);
}

static bool write_member(fatrt_prune *prune, const struct member *member, struct splice *out) {
    struct span bytes = member_bytes(prune, member);
    struct host_file file = {0};
    struct text why;
    text_clear(&why);
    bool is_written = true;
    if (!member->is_changed)
        splice_add(out, FROM_INPUT, member->offset, member->size);
    else if (is_sequence(bytes))
        write_sequence(prune, member, out);
    else if (member->why_fixed)
        write_in_place(prune, member, out);
    else if (!host_file_open(bytes, &file, &why))
        is_written = prune_fail(prune, FATRT_ERROR_INVALID_IMAGE, "%s", why.chars);
    else
        is_written =
            (host_file_is_object(&file) ? object_write : linked_write)(prune, &file, member, out);
    host_file_close(&file);
    mapped_file_touch(file_mapping(prune->file), member->is_changed ? member->size : 0);
    return is_written;
}

/* Counts what is freed but stays in the file. linked_write takes off what it cuts out. */
static void count_in_place(fatrt_prune *prune, struct member *member, size_t *unmovable) {
    const struct slot *slot = NULL;
    for (size_t i = 0; (slot = slot_at(member, i)); i++) {
        const struct container_plan *plan =
            slot->container == SIZE_MAX ? NULL : &prune->containers[slot->container];
        if (!plan || !plan->is_changed)
            continue;
        member->is_changed = true;
        if (plan->is_movable)
            continue;
        prune->info.shrunk_in_place++;
        prune->info.zeroed_size += plan->room - plan->bytes.size;
        *unmovable += !member->why_fixed;
    }
    if (member->is_changed && member->why_fixed)
        prune_add_note(prune, "it was shrunk in place and is no shorter, since %s",
                       member->why_fixed);
}

bool members_write(fatrt_prune *prune) {
    bool is_in_archive = is_archive(prune->file->mapping.bytes);
    struct member *member = NULL;
    const struct slot *slot = NULL;
    size_t unmovable = 0;
    bool is_written = true;
    for (size_t i = 0; is_written && (member = member_at(prune, i)); i++) {
        struct splice contents = {0};
        count_in_place(prune, member, &unmovable);
        is_written = write_member(prune, member, is_in_archive ? &contents : &prune->result) &&
                     (!is_in_archive || archive_add_member(prune, member, &contents));
        member->result_size = is_in_archive ? contents.size : prune->result.size;
        splice_free(&contents);
        for (size_t k = 0; (slot = slot_at(member, k)); k++)
            if (slot->container != SIZE_MAX)
                prune->containers[slot->container].result_at = member->result_at + slot->result_at;
    }
    if (unmovable)
        prune_add_note(prune, "%zu container%s cannot be shown safe to move, and shrank in place",
                       unmovable, plural(unmovable));
    return is_written && (!is_in_archive || archive_finish(prune));
}

static void read_wrappers(const fatrt_file *whole, uint64_t offset, uint64_t size,
                          struct blob *wrappers) {
    struct host_file file;
    struct text ignored;
    text_clear(&ignored);
    if (host_file_open(span_slice(whole->mapping.bytes, offset, size), &file, &ignored))
        host_file_read_wrappers(&file, wrappers);
    host_file_close(&file);
    mapped_file_touch(file_mapping(whole), size);
}

static bool wrappers_agree(const struct member *member, const struct blob *before,
                           const struct blob *after) {
    const struct wrapper *wrapper = NULL;
    struct blob expected = {0};
    struct blob found = {0};
    for (size_t i = 0; before->size == after->size && (wrapper = wrapper_at(before, i)); i++) {
        const struct slot *slot =
            slot_at(member, count_up_to(&member->slots, sizeof *slot, wrapper->container_at) - 1);
        if (slot && slot->offset == wrapper->container_at) {
            blob_append(&expected, SPAN_OF(&slot->result_at));
            blob_append(&found, SPAN_OF(&wrapper_at(after, i)->container_at));
        }
    }
    bool agree = before->size == after->size && !before->failed && !expected.failed &&
                 span_equals(blob_span(&expected), blob_span(&found));
    blob_free(&expected);
    blob_free(&found);
    return agree;
}

bool members_verify(fatrt_prune *prune, const fatrt_file *result) {
    const struct member *member = NULL;
    bool agree = true;
    for (size_t i = 0; agree && (member = member_at(prune, i)); i++) {
        struct blob before = {0};
        struct blob after = {0};
        if (!member->is_changed)
            continue;
        read_wrappers(prune->file, member->offset, member->size, &before);
        read_wrappers(result, member->result_at, member->result_size, &after);
        agree = wrappers_agree(member, &before, &after);
        blob_free(&before);
        blob_free(&after);
    }
    return agree ||
           prune_fail(prune, FATRT_ERROR_INVALID_IMAGE,
                      "the result failed its verification: a wrapper has lost its container");
}

void members_free(fatrt_prune *prune) {
    struct member *member = NULL;
    for (size_t i = 0; (member = member_at(prune, i)); i++) {
        blob_free(&member->slots);
        blob_free(&member->sections);
        blob_free(&member->references);
    }
    blob_free(&prune->members);
}
