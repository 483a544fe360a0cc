// A global object that owns a buffer and launches from its destructor. With -DPRIORITY=N it also
// launches from its constructor, at that priority. It prints each result, or the status.
#include <fatrt/fatrt.h>

#include <cstdio>

extern "C" fatrt_module kernels_module(void);

class Owner {
  public:
    Owner() noexcept {
#ifdef PRIORITY
        use("ctor");
#endif
    }

    ~Owner() {
        use("dtor");
        std::printf("free=%d\n", static_cast<int>(fatrt_buffer_free(buffer)));
    }

    void use(const char *when) {
        int value = 1;
        fatrt_status status = run(value);
        if (status == FATRT_OK)
            std::printf("%s=%d ", when, value);
        else
            std::printf("%s=%s ", when, fatrt_status_name(status));
    }

  private:
    fatrt_status run(int &value) {
        fatrt_context context;
        fatrt_kernel kernel;
        void *out = nullptr;
        void *args[] = {static_cast<void *>(&out), &value};
        fatrt_launch launch{};
        launch.struct_size = sizeof launch;
        launch.grid = launch.block = {1, 1, 1};
        launch.args = args;
        fatrt_status status = fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context);
        if (status == FATRT_OK && buffer.id == 0)
            status = fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof value, &buffer);
        status = status ? status : fatrt_buffer_address(buffer, &out);
        status = status ? status : fatrt_module_kernel(kernels_module(), context, "set", &kernel);
        status = status ? status : fatrt_kernel_launch(kernel, context, &launch);
        return status ? status : fatrt_buffer_read(buffer, 0, &value, sizeof value);
    }

    fatrt_buffer buffer = FATRT_NULL(fatrt_buffer);
};

#ifdef PRIORITY
static Owner owner __attribute__((init_priority(PRIORITY)));
#else
static Owner owner;
#endif

extern "C" void use_owner(void) {
    owner.use("main");
}
