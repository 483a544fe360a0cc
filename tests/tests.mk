# The tests. One program holds them all, and runs once for each kind of device.
T := $(B)/tests
CHECK_LIBS = $(shell pkg-config --libs check 2>/dev/null || echo -lcheck -lm)

# Tools that some tests need. A test whose tool is missing is skipped.
NVCC ?= $(wildcard $(CUDA_HOME)/bin/nvcc)
CUOBJDUMP ?= $(firstword $(shell command -v cuobjdump) $(wildcard $(CUDA_HOME)/bin/cuobjdump))
CLANG ?= $(firstword $(foreach name,clang-22 clang,$(shell command -v $(name))))
LLD ?= $(firstword $(foreach name,ld.lld-22 ld.lld,$(shell command -v $(name))))
LLVM_OBJDUMP ?= $(firstword $(foreach name,llvm-objdump-22 llvm-objdump,$(shell command -v $(name))))
LLVM_STRIP ?= $(firstword $(foreach name,llvm-strip-22 llvm-strip,$(shell command -v $(name))))
PATCHELF ?= $(shell command -v patchelf)
GDB ?= $(shell command -v gdb)
ELFLINT ?= $(shell command -v eu-elflint)
HIP_INCLUDE ?= $(patsubst %/hip/hip_runtime_api.h,%,$(firstword \
	$(wildcard /usr/include/hip/hip_runtime_api.h /opt/rocm/include/hip/hip_runtime_api.h)))
OFFLOAD_BUNDLER ?= $(firstword \
	$(foreach name,clang-offload-bundler-22 clang-offload-bundler,$(shell command -v $(name))))
CLANGXX ?= $(firstword $(foreach name,clang++-22 clang++,$(shell command -v $(name))))
CLANG_REPL ?= $(shell command -v clang-repl-22)
MLIR_BIN ?= $(patsubst %/mlir-runner,%,$(realpath $(shell command -v mlir-runner-22)))
CUSPARSE_INCLUDE ?= $(dir $(wildcard $(CUDA_INCLUDE)/cusparse.h))
HIPCC ?= $(shell command -v hipcc)
CMAKE ?= $(shell command -v cmake)
PKG_CONFIG ?= $(shell command -v pkg-config)
MESON ?= $(and $(PKG_CONFIG),$(shell command -v ninja),$(shell command -v meson))
CARGO ?= $(and $(PKG_CONFIG),$(firstword $(wildcard /usr/bin/cargo) $(shell command -v cargo)))
GIT ?= $(shell command -v git)
DPKG_SHLIBDEPS ?= $(shell command -v dpkg-shlibdeps)
MANDOC ?= $(shell command -v mandoc)
AARCH64_CC ?= $(shell command -v aarch64-linux-gnu-gcc)
QEMU ?= $(shell command -v qemu-aarch64)
PYTHON ?= $(shell command -v python3)
# A command that runs another with mounts of its own.
UNSHARE ?= $(shell for f in -rm -m; do unshare $$f setpriv --version >/dev/null 2>&1 && echo unshare $$f && break; done)
PACKERS ?= $(shell for tool in python3 bzip2 xz zstd lz4 lzip compress dpkg-deb rpmbuild zip; do \
	command -v $$tool >/dev/null || exit 0; done; echo yes)
python_with = $(shell python3 -c 'import importlib.util as u, sys; \
	print(sys.executable if u.find_spec("$(1)") else "")' 2>/dev/null)
TORCH_PYTHON ?= $(call python_with,torch)
TRITON_PYTHON ?= $(and $(TORCH_PYTHON),$(call python_with,triton))
CUPY_PYTHON ?= $(call python_with,cupy)
JAX_PYTHON ?= $(call python_with,jax)
NUMBA_PYTHON ?= $(call python_with,numba_cuda)
JUPYTER_PYTHON ?= $(and $(call python_with,ipykernel),$(call python_with,nbclient))

# A preload that is built with ThreadSanitizer cannot enter sh or env, which the first three put it
# in. The others are long, and have one thread.
NOT_FOR_THIS_BUILD := $(if $(findstring -fsanitize=thread,$(CFLAGS)),tests/trace/trace_process.c tests/trace/trace_logs.c \
	tests/trace/trace_coverage.c tests/fatbin/image_choice.c tests/lifecycle/injection.c)
SUITE_DIRECTORIES := fatbin lifecycle registration cli preload trace warm repl mlir python packaging standin/check
TEST_OBJECTS := $(call objects,$(filter-out $(NOT_FOR_THIS_BUILD),\
	$(call sources,$(addprefix tests/,$(SUITE_DIRECTORIES) support))))
$(TEST_OBJECTS): OUR_CPPFLAGS += -I$(T)
$(TEST_OBJECTS): | $(T)/kernels.c

# The test kernels, with the number in the name as the initial value of `bias`.
$(T)/kernels_%.so: tests/data/kernels_host.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) -shared -DBIAS=$* $< -o $@

$(T)/kernels_%.ptx: tests/data/kernels.ptx
	@mkdir -p $(@D)
	sed 's/bias = 100/bias = $*/' $< >$@

$(T)/extras.so $(T)/asserts.so: $(T)/%.so: tests/data/%_host.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) -shared $< -o $@

$(T)/throw.so: tests/programs/throw.cpp | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CXX) $(CFLAGS) $(LDFLAGS) -shared -fPIC $< -o $@

$(T)/kernels.c: $(T)/kernels_100.ptx tests/data/images/kernels_100.hipfb $(T)/kernels_100.so $(FATRT)
	$(FATRT) embed --name kernels -o $@ $(filter-out $(FATRT),$^)

$(T)/kernels_%.o: $(T)/kernels_%.ptx tests/data/images/kernels_%.hipfb $(T)/kernels_%.so $(FATRT)
	$(FATRT) embed --name kernels -o $@ $(filter-out $(FATRT),$^)

# The samples' bundles are compressed, which HIP reads only from 6.3 on.
$(T)/lookup.hipfb: samples/assert/lookup.hipfb
$(T)/saxpy.hipfb: samples/saxpy/saxpy.hipfb
$(T)/lookup.hipfb $(T)/saxpy.hipfb: $(FATRT)
	@mkdir -p $(@D)
	$(FATRT) pack --compress none -o $@ $(filter %.hipfb,$^)

# As an archive, so that the fakes get only the readers. The rest has more thread-local data than a
# library of their TLS model may. The matcher is left out, since the fakes have their own.
$(T)/readers.a: $(call objects,$(filter-out fatbin/match/%,$(INSPECT_SOURCES)))
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcsD $@ $^

FAKE_OBJECTS := $(call objects,$(wildcard tests/fake/*.c)) $(T)/readers.a

# A program that is linked to the second needs "libamdhip64.so", and so runs on any version of HIP.
$(T)/fake-hip/libamdhip64.so.7 $(T)/any-hip/libamdhip64.so: \
		$(call objects,$(wildcard tests/fake/hip/*.c)) $(FAKE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@ -Wl,-soname,$(@F),--version-script=tests/fake/hip/exports.map \
		-Wl,-Bsymbolic-functions $(INSPECT_LIBS) -pthread

$(T)/fake-hip/libamdhip64.so: $(T)/fake-hip/libamdhip64.so.7
	ln -sf $(<F) $@

$(T)/fake/libcuda.so.1: $(FAKE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@ -Wl,-soname,libcuda.so.1,-Bsymbolic-functions $(INSPECT_LIBS) -pthread

$(T)/check_fatrt: $(TEST_OBJECTS) $(T)/kernels.c \
		$(call objects,$(INSPECT_SOURCES) lifecycle/fault/assert_record.c util/process/library_exit.c) $(STATIC)
	$(LINK) -Iinclude $^ -o $@ -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=tsearch,--wrap=access,--wrap=dladdr1 \
		$(CHECK_LIBS) $(INSPECT_LIBS) $(RUNTIME_LIBS)

# Two plugins, whose modules have the same name, for each way of linking the runtime.
PLUGIN := $(call objects,tests/programs/plugin.c)
$(T)/plugin_static_%.so: $(PLUGIN) $(T)/kernels_%.o $(STATIC)
	$(LINK) -shared $^ -o $@ $(RUNTIME_LIBS)

$(T)/plugin_shared_%.so: $(PLUGIN) $(T)/kernels_%.o $(SHARED)
	$(LINK) -shared $(filter %.o,$^) -o $@ -L$(B)/lib -lfatrt -Wl,-rpath,$(abspath $(B))/lib

# The objects that the tests of `fatrt cc` link in many ways.
CLANG_CUDA = $(if $(and $(CLANGXX),$(LLD),$(NVCC)),$(CLANGXX) --cuda-path=$(CUDA_HOME) \
	--offload-arch=sm_75 -Wno-unknown-cuda-version)
CLANG_HIP = $(if $(and $(CLANGXX),$(LLD),$(HIP_INCLUDE)),$(CLANGXX) -O2 --offload-arch=gfx906 \
	--rocm-path=$(dir $(HIP_INCLUDE)) -nogpulib -D__AMDGCN_WAVEFRONT_SIZE=64 -mcode-object-version=4)
ORDER_COMPILE_nvcc = $(NVCC) -Xcompiler -fPIC
ORDER_COMPILE_nvcc_rdc = $(ORDER_COMPILE_nvcc) -rdc=true
ORDER_COMPILE_hip = $(CLANG_HIP) -fPIC -x hip
ORDER_OBJECTS := $(patsubst %,$(T)/order/%.o,$(if $(NVCC),nvcc nvcc_rdc) $(if $(CLANG_HIP),hip))

$(T)/order/%.o: tests/data/order/kernel.cu
	@mkdir -p $(@D)
	$(ORDER_COMPILE_$*) -c $< -o $@

include tests/data/trace/trace.mk tests/scenario/scenario.mk tests/data/prune/prune.mk
include tests/data/typed/typed.mk

TEST_FILES := $(TRACED) $(SCENARIO_PROGRAMS) $(T)/check_fatrt $(T)/fake/libcuda.so.1 $(T)/fake-hip/libamdhip64.so \
	$(T)/extras.so $(T)/asserts.so $(T)/throw.so $(SAMPLES)/saxpy $(SAMPLES)/assert \
	$(T)/lookup.hipfb $(T)/saxpy.hipfb \
	$(foreach n,100 200,$(T)/kernels_$(n).ptx $(T)/kernels_$(n).so $(T)/kernels_$(n).o \
		$(T)/plugin_static_$(n).so $(T)/plugin_shared_$(n).so)

TEST_ENV = ROOT='$(CURDIR)' BUILD='$(abspath $(B))' IMAGES='$(CURDIR)/tests/data/images' \
	FATRT='$(abspath $(FATRT))' CC='$(CC) $(CFLAGS) $(LDFLAGS)' CXX='$(CXX) $(CFLAGS) $(LDFLAGS)' \
	LIBS='$(RUNTIME_LIBS)' NVCC='$(NVCC)' CUDA_HOME='$(CUDA_HOME)' CUDA_LIBDIR='$(CUDA_LIBDIR)' \
	CUOBJDUMP='$(CUOBJDUMP)' CLANG='$(CLANG)' LLD='$(LLD)' CUDA_INCLUDE='$(CUDA_INCLUDE)' \
	CLANG_AND_NVCC='$(and $(CLANG),$(NVCC))' HIP_INCLUDE='$(HIP_INCLUDE)' \
	CLANG_CUDA='$(CLANG_CUDA)' CLANG_HIP='$(CLANG_HIP)' CMAKE='$(CMAKE)' HIPCC='$(HIPCC)' \
	CMAKE_AND_NVCC='$(and $(CMAKE),$(NVCC))' LLD_AND_NVCC='$(and $(LLD),$(NVCC))' \
	CUSPARSE_INCLUDE='$(CUSPARSE_INCLUDE)' MLIR_BIN='$(MLIR_BIN)' MLIR_AND_NVCC='$(and $(MLIR_BIN),$(NVCC))' \
	MLIR_AND_LLD='$(and $(MLIR_BIN),$(LLD))' CLANG_REPL='$(and $(NVCC),$(CLANG_REPL))' PYTHON='$(PYTHON)' OFFLOAD_BUNDLER='$(OFFLOAD_BUNDLER)' \
	VENDOR_TOOLS='$(and $(PYTHON),$(CUOBJDUMP),$(LLVM_OBJDUMP))' \
	PKG_CONFIG='$(PKG_CONFIG)' ADOPTION='$(and $(CMAKE),$(PKG_CONFIG))' MANDOC='$(MANDOC)' \
	ADOPTION_GIT_AND_CLANG='$(and $(CMAKE),$(PKG_CONFIG),$(GIT),$(CLANG))' \
	ADOPTION_AND_DPKG='$(and $(CMAKE),$(PKG_CONFIG),$(DPKG_SHLIBDEPS))' \
	AARCH64_CC='$(AARCH64_CC)' QEMU='$(QEMU)' AARCH64_ROOT='$(and $(AARCH64_CC),$(QEMU),$(AARCH64_ROOT))' \
	GLIBC_2_28_ROOT='$(GLIBC_2_28_ROOT)' B='$(B)' UNSHARE='$(UNSHARE)' PACKERS='$(PACKERS)' \
	LLVM_STRIP='$(LLVM_STRIP)' PATCHELF='$(PATCHELF)' GDB='$(GDB)' ELFLINT='$(ELFLINT)' \
	PRUNE_MATRIX='$(abspath $(PRUNE_MATRIX))' \
	PRUNE_TOOLS='$(and $(PRUNE_MATRIX),$(LLD),$(LLVM_STRIP),$(PATCHELF),$(GDB),$(ELFLINT),$(CUOBJDUMP))' \
	ELF_EDITORS='$(and $(LLD),$(LLVM_STRIP),$(PATCHELF))' \
	ELF_EDITORS_AND_QEMU='$(and $(LLD),$(LLVM_STRIP),$(PATCHELF),$(AARCH64_CC),$(QEMU))' \
	MESON='$(MESON)' CARGO='$(CARGO)' JUPYTER_PYTHON='$(and $(NVCC),$(CLANG_REPL),$(JUPYTER_PYTHON))' \
	LLVM_OBJDUMP='$(LLVM_OBJDUMP)' AMD_TOOLS='$(and $(CLANG),$(LLD),$(LLVM_OBJDUMP))'
include tests/data/link/link.mk tests/packaging/wheel/wheel.mk
include tests/data/mlir/sparse/sparse.mk
include tests/python/tests.mk
LIBRARY_ENV = LD_LIBRARY_PATH="$(abspath $(1))$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}"
QUICK_MODES := plain fake fake-hip host
COMMON_MODES := packages compilers $(QUICK_MODES)
MODES ?= $(MORE_MODES) $(QUICK_MODES)

# Many tests mostly wait, so one job more than there are cores. A -j on the command line wins.
ifeq ($(MAKELEVEL),0)
ifneq ($(and $(filter check check-all,$(MAKECMDGOALS)),$(if $(filter-out deps check check-all,$(MAKECMDGOALS)),,alone)),)
MAKEFLAGS += -j$(shell echo $$(($$(nproc) + 1))) --output-sync=target
endif
endif

.PHONY: test-programs check check-all check-gpu check-model check-prune check-libraries sanitize sanitize-address sanitize-thread \
	coverage check-abi abi-baseline

test-programs: all $(TEST_FILES)

# The modes are independent, and run side by side.
check: $(addprefix check/,$(MODES))
check-all: $(addprefix check/,hip $(COMMON_MODES))
check/compilers: $(ORDER_OBJECTS)
# A mode with a fake library has it in the directory of that name. The targets are listed, since make
# would prefer a bare pattern to that of a HIP version which is not fetched yet.
$(addprefix check/,$(COMMON_MODES) gpu): check/%: test-programs
	@$(call LIBRARY_ENV,$(T)/$*) $(TEST_ENV) $(T)/check_fatrt $*

check-gpu: test-programs $(if $(NVCC),$(SAMPLES)/with_cudart_static $(SAMPLES)/with_cudart_shared)
	@$(TEST_ENV) $(foreach name,TORCH TRITON CUPY JAX NUMBA,$(name)_PYTHON='$($(name)_PYTHON)') \
		$(T)/check_fatrt gpu

# The long run of the model-based test. FATRT_TEST_SEED picks other sequences.
check-model: test-programs
	@FATRT_TEST_OPERATIONS=10000000 CK_TIMEOUT_MULTIPLIER=30 CK_RUN_SUITE=model \
		$(MAKE) --no-print-directory check MODES='fake fake-hip'

# The long run of the test that prunes generated programs.
check-prune: test-programs
	@FATRT_TEST_PROGRAMS=$${FATRT_TEST_PROGRAMS:-2000} CK_TIMEOUT_MULTIPLIER=60 CK_RUN_SUITE=prune_property \
		$(MAKE) --no-print-directory check MODES=fake

# Holds the reader against the vendors' tools on whole libraries.
LIBRARIES ?= $(shell find $(CUDA_LIBDIR)/ -maxdepth 1 -type f -name 'lib*' | sort)
check-libraries: $(FATRT)
	@$(TEST_ENV) $(PYTHON) tests/programs/compare_with_vendors.py $(LIBRARIES)

# Tools and libraries that are fetched from conda-forge. The call takes a prefix and a package.
# The lock keeps parallel jobs from unpacking into the package cache at the same time.
CONDA_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/fatrt-ci
conda_create = @command -v micromamba >/dev/null || \
	{ echo "Install micromamba, or put conda-forge's $(2) in $(1)." >&2; exit 1; }; \
	mkdir -p $(CONDA_CACHE) && flock $(CONDA_CACHE) micromamba create --quiet --yes --prefix $(1) -c conda-forge $(2)

include tests/standin/standin.mk tests/data/image_sources/images.mk tests/data/trace/python/python.mk

sanitize: sanitize-address sanitize-thread
sanitize: export FATRT_TEST_OPERATIONS ?= 40000

# The mode whose tests wait the most starts first.
sanitize-address:
	$(MAKE) B=$(B)/variant-address CFLAGS='-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all' \
		MODES='fake plain fake-hip host' check

# These files test programs of one thread, but for the tests that have "thread" in their names.
ONE_THREAD_SUITES := trace_rules trace_failures trace_hip doctor_driver doctor_subject model limits
sanitize-thread:
	CK_EXCLUDE_TAGS='$(ONE_THREAD_SUITES)' \
	$(MAKE) B=$(B)/variant-thread CFLAGS='-O1 -g1 -fsanitize=thread' MODES='fake fake-hip host' check

# The lines that the tests without a GPU reach. It fails if a directory is below 90%.
# gcov allocates at exit, so it hangs the scenarios that exit from a signal handler during malloc.
# It also writes at exit, which raises the SIGXFSZ that trace_process looks for.
GCOV ?= gcov
coverage:
	@find $(B)/variant-coverage -name '*.gcda' -delete 2>/dev/null || true
	CK_EXCLUDE_TAGS='scenarios trace_process' GCOV_ERROR_FILE=/dev/null \
	$(MAKE) B=$(B)/variant-coverage CFLAGS='-O0 -g --coverage -fprofile-update=atomic -DWITH_GCOV' \
		LDFLAGS=-Wl,--exclude-libs=libgcov.a MODES='plain host fake fake-hip' check
	@GCOV='$(GCOV)' sh tests/programs/coverage.sh $(B)/variant-coverage util fatbin lifecycle registration

# Holds the libraries against tests/data/abi. A release ends with abi-baseline, which adds to it.
check-abi abi-baseline: $(SHARED) $(MLIR) $(B)/lib/libfatrt-inspect.so
	@CC='$(CC)' sh tests/programs/abi.sh $@ $(B)/lib
