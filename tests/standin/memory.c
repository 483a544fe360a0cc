/* Keeps the GPU's address space. An allocation is either the program's own memory or a range of one
 * sparse file, which the runtime maps for the host and we map again for the GPU. */
#include "standin.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BACKING_BYTES (1ULL << 46)

struct allocation {
    struct allocation *next;
    uint64_t handle, address, size, offset;
    uint32_t flags;
    char *host;
    bool mapped;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation *allocations; /* The most recently used one comes first. */
static int backing;
static uint64_t next_offset = DOORBELL_BYTES, last_handle, device_bytes;

int memory_open(void) {
    backing = memfd_create("stand-in", MFD_CLOEXEC);
    if (backing < 0 || ftruncate(backing, BACKING_BYTES) != 0)
        stop("cannot make the backing file: %m");
    return backing;
}

static uint64_t device_bytes_of(const struct allocation *allocation) {
    return allocation->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM ? allocation->size : 0;
}

static bool is_host_memory(uint64_t address, uint64_t size) {
    return msync((void *)(address & ~4095ULL), size + address % 4096, MS_ASYNC) == 0;
}

static int add_backing(struct allocation *allocation, uint64_t user_address) {
    if (allocation->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) {
        allocation->host = (char *)user_address;
        return is_host_memory(user_address, allocation->size) ? 0 : EFAULT;
    }
    if (device_bytes_of(allocation) > GPU_MEMORY - device_bytes)
        return ENOMEM;
    allocation->offset = next_offset;
    allocation->host = mmap(NULL, allocation->size, PROT_READ | PROT_WRITE, MAP_SHARED, backing,
                            (off_t)next_offset);
    if (allocation->host == MAP_FAILED)
        return ENOMEM;
    madvise(allocation->host, allocation->size, MADV_DONTFORK);
    next_offset += allocation->size;
    device_bytes += device_bytes_of(allocation);
    return 0;
}

/* If a new allocation overlaps a shared range, the program must have unmapped that range. */
static void remove_shared_ranges(uint64_t address, uint64_t size) {
    for (struct allocation **link = &allocations, *range; (range = *link);)
        if (!range->handle && range->address < address + size &&
            address < range->address + range->size) {
            *link = range->next;
            free(range);
        } else {
            link = &range->next;
        }
}

int memory_allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *request) {
    struct allocation *allocation = allocate_zeroed(sizeof *allocation);
    allocation->address = request->va_addr;
    allocation->size = (request->size + 4095) & ~4095ULL;
    allocation->flags = request->flags;
    pthread_mutex_lock(&lock);
    int error = request->size ? add_backing(allocation, request->mmap_offset) : EINVAL;
    if (!error) {
        request->handle = allocation->handle = (uint64_t)GPU_ID << 32 | ++last_handle;
        request->mmap_offset = allocation->offset;
        remove_shared_ranges(allocation->address, allocation->size);
        allocation->next = allocations;
        allocations = allocation;
    }
    pthread_mutex_unlock(&lock);
    if (error)
        free(allocation);
    return error;
}

static struct allocation **link_of(uint64_t handle) {
    struct allocation **link = &allocations;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

int memory_free(uint64_t handle) {
    pthread_mutex_lock(&lock);
    struct allocation **link = link_of(handle);
    struct allocation *allocation = *link;
    if (allocation) {
        *link = allocation->next;
        device_bytes -= device_bytes_of(allocation);
    }
    pthread_mutex_unlock(&lock);
    if (!allocation)
        return EINVAL;
    if (!(allocation->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR)) {
        munmap(allocation->host, allocation->size);
        fallocate(backing, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)allocation->offset,
                  (off_t)allocation->size);
    }
    free(allocation);
    return 0;
}

int memory_set_mapped(uint64_t handle, bool mapped) {
    pthread_mutex_lock(&lock);
    struct allocation *allocation = *link_of(handle);
    if (allocation)
        allocation->mapped = mapped;
    pthread_mutex_unlock(&lock);
    return allocation ? 0 : EINVAL;
}

/* With shared virtual memory, the GPU accesses the program's memory at the same addresses. A range
 * has no handle, and lasts until the program unmaps it. Its attributes are not stored. */
int memory_share(struct kfd_ioctl_svm_args *request) {
    if (request->op != KFD_IOCTL_SVM_OP_SET_ATTR)
        return EINVAL;
    if (!is_host_memory(request->start_addr, request->size))
        return EFAULT;
    pthread_mutex_lock(&lock);
    struct allocation *range = allocations;
    while (range && (range->handle || range->address != request->start_addr))
        range = range->next;
    if (!range) {
        range = allocate_zeroed(sizeof *range);
        *range = (struct allocation){.next = allocations,
                                     .address = request->start_addr,
                                     .host = (char *)request->start_addr,
                                     .mapped = true};
        allocations = range;
    }
    range->size = request->size > range->size ? request->size : range->size;
    pthread_mutex_unlock(&lock);
    return 0;
}

uint64_t memory_available(void) {
    pthread_mutex_lock(&lock);
    uint64_t available = GPU_MEMORY - device_bytes;
    pthread_mutex_unlock(&lock);
    return available;
}

void *memory_of_handle(uint64_t handle) {
    pthread_mutex_lock(&lock);
    struct allocation *allocation = *link_of(handle);
    void *host = allocation ? allocation->host : NULL;
    pthread_mutex_unlock(&lock);
    return host;
}

void *memory_enter(uint64_t address, size_t size) {
    pthread_mutex_lock(&lock);
    for (struct allocation **link = &allocations; *link; link = &(*link)->next) {
        struct allocation *allocation = *link;
        uint64_t offset = address - allocation->address;
        if (!allocation->mapped || offset >= allocation->size || size > allocation->size - offset)
            continue;
        if (!allocation->handle && !is_host_memory(address, size))
            continue;
        *link = allocation->next;
        allocation->next = allocations;
        allocations = allocation;
        return allocation->host + offset;
    }
    pthread_mutex_unlock(&lock);
    events_report_fault(address);
    return NULL;
}

void memory_leave(void) {
    pthread_mutex_unlock(&lock);
}

/* The host shares flags and counters with the GPU, so an aligned word is copied atomically. */
static void copy_bytes(void *to, const void *from, size_t size) {
    uintptr_t alignment = (uintptr_t)to | (uintptr_t)from;
    if (size == 8 && alignment % 8 == 0)
        __atomic_store_n((uint64_t *)to, __atomic_load_n((const uint64_t *)from, __ATOMIC_ACQUIRE),
                         __ATOMIC_RELEASE);
    else if (size == 4 && alignment % 4 == 0)
        __atomic_store_n((uint32_t *)to, __atomic_load_n((const uint32_t *)from, __ATOMIC_ACQUIRE),
                         __ATOMIC_RELEASE);
    else
        memcpy(to, from, size);
}

bool memory_read(uint64_t address, void *to, size_t size) {
    const void *from = memory_enter(address, size);
    if (!from)
        return false;
    copy_bytes(to, from, size);
    memory_leave();
    return true;
}

bool memory_write(uint64_t address, const void *from, size_t size) {
    void *to = memory_enter(address, size);
    if (!to)
        return false;
    copy_bytes(to, from, size);
    memory_leave();
    return true;
}
