/* Mistakes in registration, on cudart or with -DHIP on HIP. It is also built as two plugins. */
#include "scenario.h"
#include "tests/data/order/vendor.h"
#include "tools/trace/intercept/requests.h"

#include <dlfcn.h>

#ifdef HIP
#define LAUNCH hipLaunchKernel
#else
#define LAUNCH cudaLaunchKernel
void __cudaRegisterFatBinaryEnd(fatrt_vendor_handle handle);
#endif

int LAUNCH(const void *stub, struct dimensions grid, struct dimensions block, void **args,
           size_t shared_bytes, cuda_stream stream);
fatrt_vendor_handle enroll(const void *code, const void *stub, const char *name);
void withdraw(fatrt_vendor_handle handle);
void plugin_stub(void);

static struct fatbin_wrapper wrappers[2] __attribute__((section(WRAPPER_SECTION)));
static size_t wrapper_count;

fatrt_vendor_handle enroll(const void *code, const void *stub, const char *name) {
    /* HIP gives one handle for each address of an image. */
    static _Alignas(8) char copies[2][sizeof image];
    const void *copy = memcpy(copies[wrapper_count], code, sizeof image);
    struct fatbin_wrapper *wrapper = &wrappers[wrapper_count++];
    *wrapper = (struct fatbin_wrapper){WRAPPER_MAGIC, 1, copy, NULL};
    fatrt_vendor_handle handle = VENDOR(RegisterFatBinary)(wrapper);
    VENDOR(RegisterFunction)(handle, stub, (char *)name, name, -1, NULL, NULL, NULL, NULL, NULL);
#ifndef HIP
    __cudaRegisterFatBinaryEnd(handle);
#endif
    return handle;
}

void withdraw(fatrt_vendor_handle handle) {
    VENDOR(UnregisterFatBinary)(handle);
}

void plugin_stub(void) {
    puts("plugin");
}

static void stub(void) {
    puts("stub");
}

static void other_stub(void) {
    puts("other");
}

static void launch(void (*which)(void)) {
    LAUNCH(which, (struct dimensions){1, 1, 1}, (struct dimensions){1, 1, 1}, NULL, 0, NULL);
}

static void launch_early(void) {
    if (wrong)
        launch(stub);
    fatrt_vendor_handle handle = enroll(image, stub, "empty");
    if (!wrong)
        launch(stub);
    withdraw(handle);
}

static void launch_late(void) {
    fatrt_vendor_handle handle = enroll(image, stub, "empty");
    launch(stub);
    withdraw(handle);
    if (wrong)
        launch(stub);
}

static void register_twice(void) {
    fatrt_vendor_handle first = enroll(image, stub, "empty");
    withdraw(enroll(image, wrong ? stub : other_stub, "empty"));
    withdraw(first);
}

static void unregister_twice(void) {
    fatrt_vendor_handle handle = enroll(image, stub, "empty");
    withdraw(handle);
    if (wrong)
        withdraw(handle);
}

struct plugin {
    void *library;
    fatrt_vendor_handle (*enroll)(const void *code, const void *stub, const char *name);
    void (*withdraw)(fatrt_vendor_handle handle);
    void (*stub)(void);
};

static struct plugin open_plugin(void) {
    void *library = dlopen("./plugin.so", RTLD_NOW);
    MUST(!library);
    return (struct plugin){library, dlsym(library, "enroll"), dlsym(library, "withdraw"),
                           dlsym(library, "plugin_stub")};
}

/* In one file, each user of a template kernel registers it. */
static void share_template(void) {
    static const char name[] = "_Z4fillIiEvv";
    struct plugin plugin = open_plugin();
    enroll(image, stub, name);
    (wrong ? plugin.enroll : enroll)(image, stub, name);
}

static void close_plugin(void) {
    struct plugin plugin = open_plugin();
    fatrt_vendor_handle handle = plugin.enroll(image, plugin.stub, "empty");
    if (!wrong)
        plugin.withdraw(handle);
    dlclose(plugin.library);
    _Exit(0); /* the runtime's exit handler might follow what has been left */
}

static void launch_foreign(void) {
    struct plugin plugin = open_plugin();
    plugin.enroll(image, plugin.stub, "empty");
    enroll(image, stub, "empty");
    launch(wrong ? plugin.stub : stub);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(launch_early),   SCENARIO(launch_late),
        SCENARIO(register_twice), SCENARIO(unregister_twice),
        SCENARIO(share_template), SCENARIO(close_plugin),
        SCENARIO(launch_foreign), {0}};
    return run_scenario(scenarios, argc, argv);
}
