/* Asks ROCr, the runtime under HIP, what HIP cannot say while it is starting. */
#include "tools/trace/rules/images/rocr.h"

enum {
    AGENT_DEVICE_TYPE = 17,
    AGENT_ISA = 19,
    DEVICE_TYPE_GPU = 1,
    ISA_NAME_LENGTH = 0,
    ISA_NAME = 1
};

/* An agent or an ISA. */
struct rocr_handle {
    uint64_t value;
};

typedef int get_info(struct rocr_handle handle, int attribute, void *value);
typedef int iterate_agents(int (*visit)(struct rocr_handle agent, void *state), void *state);

struct listing {
    get_info *ask_agent, *ask_isa;
    struct hip_devices *devices;
};

bool is_rocr_file(const char *path) {
    return after_prefix(path_basename(path), "libhsa-runtime64");
}

/* An ISA's name is like "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-". */
static int add_agent(struct rocr_handle agent, void *state) {
    const struct listing *listing = state;
    struct hip_devices *devices = listing->devices;
    struct rocr_handle isa = {0};
    char name[128] = "";
    uint32_t length = 0;
    int type = 0;
    if (listing->ask_agent(agent, AGENT_DEVICE_TYPE, &type) || type != DEVICE_TYPE_GPU ||
        listing->ask_agent(agent, AGENT_ISA, &isa) ||
        listing->ask_isa(isa, ISA_NAME_LENGTH, &length) || length >= sizeof name ||
        listing->ask_isa(isa, ISA_NAME, name))
        return 0;
    const char *dashes = strstr(name, "--");
    if (dashes && devices->count < MAX_DEVICES)
        devices->count +=
            target_parse_amd(span_of_string(dashes + 2), &devices->targets[devices->count]);
    return 0;
}

static bool list_if_rocr(const struct loaded_object *object, void *state) {
    if (!is_rocr_file(object->path))
        return false;
    iterate_agents *iterate = (iterate_agents *)object_function(object, "hsa_iterate_agents");
    struct listing listing = {(get_info *)object_function(object, "hsa_agent_get_info"),
                              (get_info *)object_function(object, "hsa_isa_get_info_alt"), state};
    return iterate && listing.ask_agent && listing.ask_isa && iterate(add_agent, &listing) == 0;
}

void rocr_list_gpus(struct hip_devices *devices) {
    devices->count = 0;
    objects_any(list_if_rocr, devices);
}
