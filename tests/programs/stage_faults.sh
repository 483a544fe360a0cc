# Shell functions that stage faults for `fatrt doctor`, in the current directory.
# shellcheck shell=sh
unset CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES VIRTUAL_ENV CONDA_PREFIX PYTHONPATH SLURM_JOB_ID
export FAKE_HAS_SETTINGS=1

# driver DIRECTORY[/FILE] [SETTING VALUE]...: a copy of the fake, by default libcuda.so.1.
driver() {
    case $1 in *.so*) file=$1 ;; *) file=$1/libcuda.so.1 ;; esac
    shift
    mkdir -p "${file%/*}" && echo "$@" >"${file%/*}/settings"
    case $file in
    *libamdhip64*) cp "$BUILD/tests/fake-hip/libamdhip64.so.7" "$file" ;;
    *) cp "$BUILD/tests/fake/libcuda.so.1" "$file" ;;
    esac
    case $file in */libcuda.so.???.*) ln -s "${file##*/}" "${file%/*}/libcuda.so.1" ;; esac
}

# link FILE SOURCE [CC_ARGUMENT...]: a library if the name has ".so", and otherwise a program.
link() {
    file=$1 source=$2
    shift 2
    mkdir -p "$(dirname "$file")"
    case $file in
    *.so*) set -- -shared -fPIC "-Wl,-soname,${file##*/}" "$@" ;;
    *) source="$source void _start(void) {}" ;;
    esac
    echo "$source" | cc -x c - -x none -nostdlib -Wl,--no-as-needed,--unresolved-symbols=ignore-all "$@" \
        -o "$file" 2>link.log || cat link.log
}

# holding SECTION FILE: C source that keeps the file in that section.
holding() { printf '%s' "__asm__(\".section $1,\\\"a\\\"; .balign 4096; .incbin \\\"$2\\\"; .text\");"; }

# cubin NAME: the same for a fatbin with one of the test images, such as basic_sm80.
cubin() {
    test -e "$1.fatbin" || "$FATRT" pack -o "$1.fatbin" "$IMAGES/$1.cubin"
    holding .nv_fatbin "$1.fatbin"
}

# static_library: prints the name of a library with PTX, and with the texts of CUDA 13's static runtime.
static_library() {
    test -e libstatic.so || {
        "$FATRT" pack -o any.fatbin "$ROOT/tests/data/kernels.ptx"
        link libstatic.so "$(holding .nv_fatbin any.fatbin) const char texts[] = \"libcuda.so.1 \
            cuMemDiscardBatchAsync CUDA driver version is insufficient for CUDA runtime version\";"
    }
    echo libstatic.so
}

# on DIRECTORY[:DIRECTORY...] ARGUMENT...: runs the doctor with those first on LD_LIBRARY_PATH.
on() {
    directories=$1
    shift
    LD_LIBRARY_PATH=$directories${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$FATRT" doctor "$@"
}

# environment DIRECTORY: a Python environment, whose packages are in $site.
environment() {
    "$PYTHON" -m venv --without-pip "$1" && site=$(echo "$PWD/$1"/lib/python*/site-packages)
}

# record NAME VERSION: lists the directory $site/NAME as an installed package.
record() {
    mkdir -p "$site/$1-$2.dist-info" && touch "$site/$1/__init__.py"
    printf 'Name: %s\nVersion: %s\n' "$1" "$2" >"$site/$1-$2.dist-info/METADATA"
    (cd "$site" && find "$1" -type f | sed 's/$/,,/' >"$1-$2.dist-info/RECORD")
}

# machine COMMAND...: runs it without privileges, and with the directory `dev` for /dev. If they
# exist, `sys` stands for /sys, `proc` for /proc/driver and `cache` for the loader's cache. No other
# process sees these mounts. The real libcuda makes the device files that it misses, so `dev` is
# read-only meanwhile.
machine() {
    mkdir -p dev && touch dev/null dev/urandom && chmod 555 dev
    # shellcheck disable=SC2016
    $UNSHARE sh -ec 'mount --bind /dev/null dev/null; mount --bind /dev/urandom dev/urandom
        if test -d sys; then mount --bind sys /sys; fi
        if test -d proc; then mount --bind proc /proc/driver; fi
        if test -f cache; then mount --bind cache /etc/ld.so.cache; fi
        mount --rbind dev /dev
        exec setpriv --no-new-privs --bounding-set=-all --inh-caps=-all "$@"' sh "$@"
    status=$?
    chmod 755 dev
    return $status
}
