/* Decides whether the inputs of `fatrt embed` need a device link, and which of them take part. */
#include "tools/cli/embed/link_plan.h"

typedef bool image_test(const struct unit_image *image);
typedef bool pair_test(const struct unit_image *left, const struct unit_image *right);

static bool any_image(const struct link_unit *unit, image_test *test) {
    const struct unit_image *image = NULL;
    for (size_t i = 0; (image = unit_image_at(unit, i)); i++)
        if (test(image))
            return true;
    return false;
}

static bool any_pair(const struct link_unit *left, const struct link_unit *right, pair_test *test) {
    for (size_t i = 0; unit_image_at(left, i); i++)
        for (size_t k = 0; unit_image_at(right, k); k++)
            if (test(unit_image_at(left, i), unit_image_at(right, k)))
                return true;
    return false;
}

static bool is_readable(const struct unit_image *image) {
    return image->input.symbols.are_known;
}

static bool is_cubin(const struct unit_image *image) {
    return image->input.image.kind == IMAGE_CUBIN && is_readable(image);
}

static bool is_lto_ir(const struct unit_image *image) {
    return image->input.image.kind == IMAGE_LTOIR;
}

static bool cannot_load(const struct unit_image *image) {
    return link_symbols_first_missing(&image->input.symbols, image->input.image.kind);
}

static bool has_kernel(const struct unit_image *image) {
    const struct link_symbol *symbol = NULL;
    for (size_t i = 0; (symbol = link_symbol_at(&image->input.symbols, i)); i++)
        if (symbol->is_kernel && symbol->binding != BINDING_NEEDED)
            return true;
    return false;
}

bool unit_has_kernel(const struct link_unit *unit) {
    return any_image(unit, has_kernel);
}

/* Whether `right` defines a symbol that has that binding in `left`, and at least as strongly as
 * `least`. */
static bool defines_any(const struct unit_image *left, enum binding binding,
                        const struct unit_image *right, enum binding least) {
    const struct link_symbol *symbol = NULL;
    for (size_t i = 0; (symbol = link_symbol_at(&left->input.symbols, i)); i++) {
        const struct link_symbol *found =
            symbol->binding == binding
                ? link_symbols_definition(&right->input.symbols, symbol->name)
                : NULL;
        if (found && found->binding >= least)
            return true;
    }
    return false;
}

static bool needs(const struct unit_image *left, const struct unit_image *right) {
    return defines_any(left, BINDING_NEEDED, right, BINDING_WEAK);
}

static bool is_same_code(const struct unit_image *left, const struct unit_image *right) {
    if (!is_readable(left) || !is_readable(right))
        return left->hash == right->hash;
    return left->definitions_hash == right->definitions_hash ||
           defines_any(left, BINDING_STRONG, right, BINDING_STRONG);
}

static bool is_other_code_for_target(const struct unit_image *left,
                                     const struct unit_image *right) {
    return is_readable(left) && is_readable(right) &&
           target_equals(&left->input.image.target, &right->input.image.target) &&
           left->definitions_hash != right->definitions_hash;
}

static bool is_rival(const struct unit_image *left, const struct unit_image *right) {
    return left->input.image.kind == right->input.image.kind && left->hash != right->hash &&
           target_equals(&left->input.image.target, &right->input.image.target);
}

static bool must_be_joined(const struct unit_image *left, const struct unit_image *right) {
    return needs(left, right) || (is_rival(left, right) && is_other_code_for_target(left, right));
}

/* LTO-IR beside code that loads is another build of it. Beside a relocatable cubin it is an input
 * of a link. */
static bool lto_ir_needs_link(const struct link_units *units) {
    const struct link_unit *unit = NULL;
    bool has_lto_ir_alone = false;
    bool has_relocatable = false;
    bool has_loadable = units->executable;
    for (size_t i = 0; (unit = link_unit_at(units, i)); i++) {
        has_lto_ir_alone |= any_image(unit, is_lto_ir) && !any_image(unit, is_readable);
        has_relocatable |= any_image(unit, is_cubin);
        has_loadable |= unit_has_kernel(unit);
    }
    return has_lto_ir_alone && (has_relocatable || !has_loadable);
}

bool link_is_needed(const struct link_units *units) {
    const struct link_unit *unit = NULL;
    const struct link_unit *other = NULL;
    bool can_compare = units->image_count <= MAX_LINKED_IMAGES;
    for (size_t i = 0; (unit = link_unit_at(units, i)); i++) {
        if (any_image(unit, cannot_load))
            return true;
        for (size_t k = 0; can_compare && (other = link_unit_at(units, k)); k++)
            if (k != i && any_pair(unit, other, must_be_joined))
                return true;
    }
    return units->has_link_only_file || lto_ir_needs_link(units);
}

/* PTX that needs nothing, with a kernel of a unit that does, is a build of the whole module. */
static bool is_whole_build(const struct link_units *units, const struct link_unit *unit) {
    const struct link_unit *other = NULL;
    if (format_of(unit->file->mapping.bytes) != FORMAT_PTX &&
        format_of(unit->file->mapping.bytes) != FORMAT_FATBIN)
        return false;
    if (any_image(unit, is_cubin) || any_image(unit, cannot_load) || !unit_has_kernel(unit))
        return false;
    bool is_whole = false;
    for (size_t i = 0; (other = link_unit_at(units, i)); i++)
        is_whole |= any_image(other, cannot_load) && any_pair(unit, other, is_same_code);
    return is_whole;
}

static bool is_defined(const struct link_units *units, const char *name) {
    const struct link_unit *unit = NULL;
    for (size_t i = 0; (unit = link_unit_at(units, i)); i++)
        for (size_t k = 0; unit->is_used && unit_image_at(unit, k); k++)
            if (link_symbols_definition(&unit_image_at(unit, k)->input.symbols, name))
                return true;
    return false;
}

static bool supplies(const struct link_units *units, const struct link_unit *member,
                     const struct unit_image *user) {
    const struct link_symbol *symbol = NULL;
    for (size_t i = 0; (symbol = link_symbol_at(&user->input.symbols, i)); i++)
        for (size_t k = 0; symbol->binding == BINDING_NEEDED && unit_image_at(member, k); k++)
            if (link_symbols_definition(&unit_image_at(member, k)->input.symbols, symbol->name))
                if (!is_defined(units, symbol->name))
                    return true;
    return false;
}

/* What LTO-IR needs and defines cannot be read, so it counts as needing and as needed. */
static bool is_wanted(const struct link_units *units, const struct link_unit *member) {
    const struct link_unit *unit = NULL;
    if (!any_image(member, is_readable))
        return true;
    for (size_t i = 0; (unit = link_unit_at(units, i)); i++)
        for (size_t k = 0; unit->is_used && unit_image_at(unit, k); k++)
            if (!any_image(unit, is_readable) || supplies(units, member, unit_image_at(unit, k)))
                return true;
    return false;
}

static void take_members(const struct link_units *units) {
    struct link_unit *unit = NULL;
    bool has_root = false;
    for (size_t i = 0; (unit = link_unit_at(units, i)); i++)
        has_root |= unit->is_used;
    for (size_t i = 0; !has_root && (unit = link_unit_at(units, i)); i++) {
        unit->is_used |= unit->is_member;
        unit->is_member = false;
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = 0; (unit = link_unit_at(units, i)); i++)
            if (unit->is_member && !unit->is_used && is_wanted(units, unit))
                has_grown = unit->is_used = true;
    }
}

static bool belongs_to(const struct link_units *units, size_t index, size_t part) {
    const struct link_unit *unit = link_unit_at(units, index);
    bool is_same = false;
    for (size_t i = part; i < index; i++) {
        const struct link_unit *other = link_unit_at(units, i);
        if (!other->is_used || other->part != part)
            continue;
        if (any_pair(unit, other, is_rival) || any_pair(unit, other, is_other_code_for_target))
            return false;
        is_same = is_same || any_pair(unit, other, is_same_code);
    }
    return is_same;
}

void link_plan(const struct link_units *units) {
    struct link_unit *unit = NULL;
    for (size_t i = 0; (unit = link_unit_at(units, i)); i++)
        unit->file->is_linked |= !is_whole_build(units, unit);
    for (size_t i = 0; (unit = link_unit_at(units, i)); i++)
        unit->is_used = unit->file->is_linked && !unit->is_member;
    take_members(units);
    for (size_t i = 0; (unit = link_unit_at(units, i)); i++) {
        unit->part = unit->is_used ? 0 : i;
        while (unit->part < i && (link_unit_at(units, unit->part)->part != unit->part ||
                                  !belongs_to(units, i, unit->part)))
            unit->part++;
    }
}
