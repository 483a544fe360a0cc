/* Finds libraries that are missing, in conflict, or too new for the driver. */
#include "tools/cli/doctor/rules/rules.h"

#include "fatbin/inspect/check/releases.h"

enum {
    MAX_FINDINGS = 5
};

/* What each rule gets. It returns whether it applies, and fills in the finding if there is one. */
struct examined {
    const struct diagnosis *diagnosis;
    const struct gpu_user *user;
    struct finding *finding;
};

static enum vendor runtime_of(const struct library *library) {
    return library->file ? runtime_vendor(library_soname(library)) : VENDOR_OTHER;
}

static void name_origin(const struct library *library, struct text *out) {
    bool is_preload =
        library->reason == LOADED_BY_PRELOAD || library->reason == LOADED_BY_PRELOAD_FILE;
    text_add(out, "%s, ", library->path);
    if (library->needed_by && !is_preload)
        text_add(out, "which %s needs, ", path_basename(library->needed_by->path));
    text_add(out, "through ");
    library_describe_reason(library, out);
}

/* Of a library, only the vendor's are missed: whoever opens it may have opened the others. Of a
 * file that may never be loaded, only the runtime is. */
static bool is_missed(const struct examined *examined, const struct library *library) {
    const struct gpu_user *user = examined->user;
    const struct library *hip = examined->diagnosis->drivers[VENDOR_AMD].library;
    if (library->path || is_libcuda(library->name) ||
        (hip && !hip->path &&
         strcmp(hip->name, library->name) == 0)) /* the driver's rules have it */
        return false;
    return user->package ? runtime_vendor(library->name)
                         : !user->request.library || library_vendor(library->name);
}

/* The runtime of the same vendor that the subject gets, or null. */
static const struct library *runtime_in_use(const struct subject *subject, enum vendor vendor) {
    for (const struct gpu_user *user = subject->users; user && vendor; user = user->next)
        for (const struct library *library = user->order; library; library = library->next)
            if (runtime_of(library) == vendor)
                return library;
    return NULL;
}

static void report_missing(const struct examined *examined, const struct library *library) {
    struct finding *finding = examined->finding;
    const struct library *other =
        runtime_in_use(&examined->diagnosis->subject, runtime_vendor(library->name));
    const char *needer = library->needed_by->path;
    finding->rule = "missing-library";
    text_add(&finding->message, "the dynamic loader finds no %s, which %s needs", library->name,
             needer);
    if (other && strcmp(library_soname(other), library->name) != 0) {
        text_add(&finding->message, "; the runtime here is %s", other->path);
        text_add(&finding->remedy, "replace %s with a build for %s",
                 examined->user->package ? examined->user->package : needer, library_soname(other));
    } else {
        text_add(&finding->remedy, "install %s, or add its directory to LD_LIBRARY_PATH",
                 library->name);
    }
}

static bool lacks_library(const struct examined *examined) {
    const struct library *library = examined->user->library;
    while (library && !is_missed(examined, library))
        library = library->next;
    if (library && examined->finding)
        report_missing(examined, library);
    return library;
}

/* Copies of one major version of cudart share a process well, and wheels rely on that. Each copy of
 * HIP has its own devices and streams. */
static bool are_in_conflict(const struct library *first, const struct library *second) {
    uint32_t majors[] = {library_major(library_soname(first)),
                         library_major(library_soname(second))};
    return runtime_of(first) && runtime_of(first) == runtime_of(second) &&
           (runtime_of(first) == VENDOR_AMD || (majors[0] && majors[1] && majors[0] != majors[1]));
}

static void report_conflict(const struct examined *examined, const struct library *first,
                            const struct library *second) {
    struct finding *finding = examined->finding;
    finding->rule = "two-runtimes";
    text_add(&finding->message, "%s loads two runtimes, which conflict: ", examined->user->path);
    name_origin(first, &finding->message);
    text_add(&finding->message, "; and ");
    name_origin(second, &finding->message);
    if (first->reason == LOADED_BY_PRELOAD || first->reason == LOADED_BY_PRELOAD_FILE) {
        library_describe_removal(first, &finding->remedy);
        return;
    }
    /* The file at the top is the easier one to build again. */
    const struct library *needer = first->needed_by ? first->needed_by : first;
    if (needer == second->needed_by)
        text_add(&finding->remedy, "link %s with one runtime alone", needer->path);
    else
        text_add(&finding->remedy,
                 "replace %s with a build for %s, so that all use the same runtime", needer->path,
                 second->path);
}

static bool has_two_runtimes(const struct examined *examined) {
    for (const struct library *first = examined->user->order; first; first = first->next)
        for (const struct library *second = first->next; runtime_of(first) && second;
             second = second->next)
            if (are_in_conflict(first, second)) {
                if (examined->finding)
                    report_conflict(examined, first, second);
                return true;
            }
    return false;
}

static bool needs(const struct library *needer, const struct library *library) {
    for (size_t i = 0; needer->file && i < needer->file->needed.count; i++)
        if (strcmp(needer->file->needed.items[i], library_soname(library)) == 0)
            return true;
    return false;
}

/* Looks for a symbol that only the hidden copy has, and that a file of the process takes from it.
 */
static bool lacks_symbol(const struct examined *examined, const struct library *library,
                         const struct library *hidden) {
    struct string_list has = {0};
    struct string_list hidden_has = {0};
    bool is_lacking = false;
    linked_file_symbols(library->path, true, &has);
    linked_file_symbols(hidden->path, true, &hidden_has);
    for (const struct library *needer = examined->user->order; needer && !is_lacking;
         needer = needer->next) {
        struct string_list wanted = {0};
        if (needs(needer, library))
            linked_file_symbols(needer->path, false, &wanted);
        for (size_t i = 0; i < wanted.count && !is_lacking; i++) {
            const char *symbol = wanted.items[i];
            struct finding *finding = examined->finding;
            is_lacking = string_list_has(&hidden_has, symbol) && !string_list_has(&has, symbol);
            if (!is_lacking || !finding)
                continue;
            finding->rule = "two-runtimes";
            text_add(&finding->message, "two versions of %s conflict: %s, found through ",
                     library_soname(library), library->path);
            library_describe_reason(library, &finding->message);
            text_add(&finding->message, ", lacks %s, which %s needs; it hides %s, which has that",
                     symbol, path_basename(needer->path), hidden->path);
            library_describe_removal(library, &finding->remedy);
        }
        string_list_free(&wanted);
    }
    string_list_free(&has);
    string_list_free(&hidden_has);
    return is_lacking;
}

static bool has_older_copy(const struct examined *examined) {
    for (const struct library *library = examined->user->order; library; library = library->next) {
        if (!library->file || !library_vendor(library_soname(library)) ||
            is_libcuda(library_soname(library)) || library->reason == LOADED_BY_PATH ||
            library->reason > LOADED_BY_LIBRARY_PATH)
            continue;
        const struct library *needer = examined->user->order;
        while (needer && !needs(needer, library))
            needer = needer->next;
        for (const struct library *copy = needer ? library_copies(needer, library_soname(library))
                                                 : NULL;
             copy; copy = copy->next)
            if (copy->file != library->file && lacks_symbol(examined, library, copy))
                return true;
    }
    return false;
}

/* Any driver of a runtime's major version will do. */
static bool has_too_new_runtime(const struct examined *examined) {
    const struct driver *driver = &examined->diagnosis->drivers[VENDOR_NVIDIA];
    const struct gpu_user *user = examined->user;
    uint32_t version = (uint32_t)driver_gpus(driver)->version;
    uint32_t major = user->package ? 0 : user->mentions.static_cudart;
    const struct library *newest = NULL;
    for (const struct library *library = user->order; library; library = library->next)
        if (runtime_of(library) == VENDOR_NVIDIA &&
            library_major(library_soname(library)) > major) {
            major = library_major(library_soname(library));
            newest = library;
        }
    if (!driver_gpus(driver)->gpu_count || !version || major <= version / 1000)
        return false;
    struct finding *finding = examined->finding;
    if (!finding)
        return true;
    finding->rule = "driver-too-old";
    text_add(&finding->message,
             "%s %s the CUDA %u runtime%s%s, and the driver supports only CUDA %s, so its version "
             "is insufficient",
             user->path, newest ? "loads" : "holds", major, newest ? " from " : "",
             newest ? newest->path : "", cuda_version_name(version).chars);
    advise_newer_driver(driver, major * 1000, finding);
    return true;
}

/* What is missing then may hold GPU code, which is not checked. */
static bool lacks_other_library(const struct examined *examined) {
    const struct library *library = examined->user->package ? NULL : examined->user->library;
    struct finding *finding = examined->finding;
    while (library && (library->path || library_vendor(library->name)))
        library = library->next;
    if (library && finding) {
        report_missing(examined, library);
        finding->is_warning = true;
    }
    return library;
}

static bool has_fault(const struct examined *examined) {
    return lacks_library(examined) || has_two_runtimes(examined) || has_older_copy(examined) ||
           has_too_new_runtime(examined) || lacks_other_library(examined);
}

static bool matters(const struct diagnosis *diagnosis, const struct gpu_user *user) {
    bool has_runtime = user->mentions.static_cudart || user->library->file->code_vendors;
    for (const struct library *library = user->library; library; library = library->next)
        has_runtime |= runtime_vendor(library->name) != VENDOR_OTHER;
    return !user->package || (has_runtime && (user->linked_vendors & diagnosis->vendors));
}

static const char *package_key(const struct gpu_user *user) {
    return user->package ? user->package : "";
}

void rules_for_libraries(struct diagnosis *diagnosis) {
    struct string_list done = {0}; /* the packages that work or have been reported */
    struct string_list reported = {0};
    for (const struct gpu_user *user = diagnosis->subject.users; user; user = user->next)
        if (user->package && !string_list_has(&done, user->package) && matters(diagnosis, user) &&
            !has_fault(&(struct examined){diagnosis, user, NULL}))
            string_list_add_once(&done, user->package);
    for (const struct gpu_user *user = diagnosis->subject.users;
         user && reported.count < MAX_FINDINGS; user = user->next) {
        static struct finding found;
        found = (struct finding){0};
        if (string_list_has(&done, package_key(user)) || !matters(diagnosis, user) ||
            !has_fault(&(struct examined){diagnosis, user, &found}))
            continue;
        if (user->package)
            string_list_add_once(&done, user->package);
        /* One remedy serves all the files that share a cause. */
        if (!string_list_has(&reported, found.remedy.chars))
            *finding_add(diagnosis, found.rule) = found;
        string_list_add_once(&reported, found.remedy.chars);
    }
    string_list_free(&done);
    string_list_free(&reported);
}
