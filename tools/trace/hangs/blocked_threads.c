/* Asks the kernel which threads of this process are asleep in a system call, and where. */
#include "tools/trace/hangs/blocked_threads.h"

#include "tools/trace/symbolize/stack.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIELDS = 9,       /* the call's number, six arguments, the stack pointer and the address */
    ENTRY_SIZE = 128, /* _start makes its call within this many bytes */
    MAX_FRAMES = 256,
    MAX_FRAME_WORDS = 256
};

struct system_call {
    uintptr_t number, first_argument;
    struct registers registers;
};

static bool read_system_call(pid_t id, struct system_call *call) {
    char path[64];
    char line[256] = "";
    uintptr_t fields[FIELDS];
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", id);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = file >= 0 && read(file, line, sizeof line - 1) > 0;
    if (file >= 0)
        close(file);
    char *at = line;
    for (size_t i = 0; i < FIELDS && is_read; i++) {
        const char *before = at;
        fields[i] = strtoull(before, &at, 0);
        is_read = at != before;
    }
    if (is_read)
        *call =
            (struct system_call){fields[0], fields[1], {fields[FIELDS - 1], fields[FIELDS - 2], 0}};
    return is_read;
}

static bool is_loader(const struct loaded_object *object) {
    return after_prefix(path_basename(object->path), "ld-") && is_system_file(object->path);
}

static bool take_if_loader(const struct loaded_object *object, void *state) {
    *(struct loaded_object *)state = *object;
    return is_loader(object);
}

/* The loader's locks are mutexes in its own data, and a mutex has its owner's id. The directory is
 * read without opendir, which allocates. */
void blocked_threads_at_loader(struct loader_waiters *waiters) {
    _Alignas(struct dirent64) char entries[4096];
    struct loaded_object loader;
    *waiters = (struct loader_waiters){0};
    int tasks = objects_any(take_if_loader, &loader)
                    ? open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                    : -1;
    for (long size;
         tasks >= 0 && (size = syscall(SYS_getdents64, tasks, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size && waiters->count < MAX_LOADER_WAITERS;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
            struct system_call call;
            at += entry->d_reclen;
            if (!id || !read_system_call(id, &call) || call.number != SYS_futex ||
                call.first_argument < loader.start ||
                call.first_argument + sizeof(pthread_mutex_t) > loader.end)
                continue;
            waiters->holder = __atomic_load_n(
                &((const pthread_mutex_t *)call.first_argument)->__data.__owner, __ATOMIC_RELAXED);
            waiters->ids[waiters->count++] = id;
        }
    if (tasks >= 0)
        close(tasks);
}

static bool is_in_system_file(const void *address) {
    struct loaded_object object;
    return object_holding((uintptr_t)address, &object) &&
           (is_system_file(object.path) || object_is_ours(&object));
}

/* The main thread begins at the program's entry point, and every other where this one did. */
static bool is_whole(const void *const *frames, size_t count) {
    static const void *thread_start;
    if (!thread_start) {
        const void *own[MAX_FRAMES];
        thread_start = own[stack_from(__builtin_return_address(0), own, MAX_FRAMES) - 1];
    }
    return count == MAX_FRAMES || frames[count - 1] == thread_start ||
           (uintptr_t)frames[count - 1] - getauxval(AT_ENTRY) < ENTRY_SIZE;
}

/* The kernel does not give the frame pointer. Where the unwinder needs it, each word near the top
 * of the stack is tried, until the walk reaches the thread's beginning. */
static size_t walk(pid_t id, const void *frames[MAX_FRAMES]) {
    struct system_call before;
    struct system_call after;
    if (!read_system_call(id, &before))
        return 0;
    struct registers registers = before.registers;
    size_t count = stack_of_other_thread(registers, NULL, frames, MAX_FRAMES);
    for (size_t word = 0; word <= MAX_FRAME_WORDS && !is_whole(frames, count); word++) {
        registers.frame = word < MAX_FRAME_WORDS ? registers.stack + word * sizeof(uintptr_t) : 0;
        count = stack_of_other_thread(registers, NULL, frames, MAX_FRAMES);
    }
    return read_system_call(id, &after) && after.registers.stack == registers.stack ? count : 0;
}

/* libc's innermost frames say only that the thread is asleep. */
bool blocked_thread_site(pid_t id, struct call_site *site) {
    const void *frames[MAX_FRAMES];
    size_t count = walk(id, frames);
    size_t first = 0;
    while (first + 1 < count && is_in_system_file(frames[first]))
        first++;
    *site = (struct call_site){0};
    for (size_t i = 0; i < CALL_SITE_FRAMES && first + i < count; i++)
        site->frames[i] = frames[first + i];
    return count;
}

enum in_loader blocked_thread_in_loader(pid_t id, const void **file) {
    const void *frames[MAX_FRAMES];
    size_t count = walk(id, frames);
    *file = NULL;
    for (size_t i = 0; i < count; i++) {
        struct loaded_object object;
        if (*file && object_holding((uintptr_t)frames[i], &object) && is_loader(&object))
            return IN_LOADER_YES;
        *file = is_in_system_file(frames[i]) ? *file : frames[i];
    }
    return count && is_whole(frames, count) ? IN_LOADER_NO : IN_LOADER_UNKNOWN;
}
