/* Implements the driver's ioctls, as in version 1.14 of its interface. */
#include "standin.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

static int backing = -1;
static struct stat identity;
static pid_t owner;

static void start(void) {
    backing = memory_open();
    fstat(backing, &identity);
    owner = getpid();
}

/* Both device nodes are one file in memory, so the runtime's mmap calls need no interception. */
int driver_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (owner != getpid())
        stop("a forked child opened the driver again");
    return fcntl(backing, F_DUPFD_CLOEXEC, 3);
}

bool driver_owns(int descriptor) {
    struct stat file;
    return backing >= 0 && fstat(descriptor, &file) == 0 && file.st_dev == identity.st_dev &&
           file.st_ino == identity.st_ino;
}

static int get_version(struct kfd_ioctl_get_version_args *version) {
    *version = (struct kfd_ioctl_get_version_args){.major_version = 1, .minor_version = 14};
    return 0;
}

static int get_apertures(struct kfd_ioctl_get_process_apertures_new_args *request) {
    if (request->num_of_nodes)
        *(struct kfd_process_device_apertures *)request->kfd_process_device_apertures_ptr =
            (struct kfd_process_device_apertures){.lds_base = SHARED_APERTURE,
                                                  .lds_limit = SHARED_APERTURE + UINT32_MAX,
                                                  .scratch_base = PRIVATE_APERTURE,
                                                  .scratch_limit = PRIVATE_APERTURE + UINT32_MAX,
                                                  .gpuvm_base = 1 << 24,
                                                  .gpuvm_limit = (1ULL << 47) - 1,
                                                  .gpu_id = GPU_ID};
    request->num_of_nodes = 1;
    return 0;
}

static int get_clocks(struct kfd_ioctl_get_clock_counters_args *clocks) {
    clocks->gpu_clock_counter = nanoseconds();
    clocks->cpu_clock_counter = clocks->system_clock_counter = clocks->gpu_clock_counter;
    clocks->system_clock_freq = 1000000000;
    return 0;
}

static int get_tiles(struct kfd_ioctl_get_tile_config_args *tiles) {
    tiles->num_tile_configs = tiles->num_macro_tile_configs = 0;
    return 0;
}

static int get_available_memory(uint64_t *bytes) {
    *bytes = memory_available();
    return 0;
}

/* A negative mode is a query. */
static int set_xnack(struct kfd_ioctl_set_xnack_mode_args *mode) {
    if (mode->xnack_enabled > 0)
        return EPERM;
    mode->xnack_enabled = 0;
    return 0;
}

/* The arguments for unmapping have the same layout. */
static int set_mapped(struct kfd_ioctl_map_memory_to_gpu_args *request, bool mapped) {
    request->n_success = request->n_devices;
    return memory_set_mapped(request->handle, mapped);
}

int driver_ioctl(unsigned long request, void *arguments) {
    if (owner != getpid())
        return EBADF; /* The real driver gives a forked child this error too. */
    /* Only the ioctl's number is compared, since newer runtimes have made some of the structs
     * longer. Where a struct is read as an integer, that integer is its first field. */
#define ON(name) case _IOC_NR(AMDKFD_IOC_##name)
    switch (_IOC_NR(request)) {
        /* clang-format off */
    ON(GET_VERSION):               return get_version(arguments);
    ON(GET_PROCESS_APERTURES_NEW): return get_apertures(arguments);
    ON(GET_CLOCK_COUNTERS):        return get_clocks(arguments);
    ON(GET_TILE_CONFIG):           return get_tiles(arguments);
    ON(SET_XNACK_MODE):            return set_xnack(arguments);
    ON(AVAILABLE_MEMORY):          return get_available_memory(arguments);
    ON(ALLOC_MEMORY_OF_GPU):       return memory_allocate(arguments);
    ON(FREE_MEMORY_OF_GPU):        return memory_free(*(uint64_t *)arguments);
    ON(MAP_MEMORY_TO_GPU):         return set_mapped(arguments, true);
    ON(UNMAP_MEMORY_FROM_GPU):     return set_mapped(arguments, false);
    ON(SVM):                       return memory_share(arguments);
    ON(CREATE_EVENT):              return event_create(arguments);
    ON(DESTROY_EVENT):             return event_destroy(*(uint32_t *)arguments);
    ON(SET_EVENT):                 return event_set(*(uint32_t *)arguments, true);
    ON(RESET_EVENT):               return event_set(*(uint32_t *)arguments, false);
    ON(WAIT_EVENTS):               return events_wait(arguments);
    ON(CREATE_QUEUE):              return queue_create(arguments);
    ON(UPDATE_QUEUE):              return queue_update(arguments);
    ON(DESTROY_QUEUE):             return queue_destroy(*(uint32_t *)arguments);
    /* These set up hardware that the interpreter does not need. */
    ON(ACQUIRE_VM):
    ON(SET_MEMORY_POLICY):
    ON(SET_SCRATCH_BACKING_VA):
    ON(SET_TRAP_HANDLER):
    ON(SET_CU_MASK):
    ON(ALLOC_QUEUE_GWS):           return 0;
        /* clang-format on */
    default:
        if (_IOC_NR(request) >= 0x80)
            return EINVAL; /* ROCr 5 probes for a debugger interface that Linux lacks. */
        stop("ioctl %#lx of the driver is not implemented", _IOC_NR(request));
    }
}
