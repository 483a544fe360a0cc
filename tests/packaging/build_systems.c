/* Builds and runs the installed Meson and Cargo samples against the installed fatrt. */
#include "tests/support/test.h"

#define IN_SAMPLES                                                                                 \
    "export PKG_CONFIG_PATH=\"$PWD/my prefix/lib/pkgconfig\" FATRT_BACKEND=host MAKEFLAGS= && "    \
    "unset CC && cd samples && "
#define OR_SHOW_LOG " >log 2>&1 || { tail -n 30 log; exit 1; }; "

static void install(void) {
    QUIETLY("MAKEFLAGS= make -s -C $ROOT B=$B install PREFIX=\"$PWD/my prefix\" >/dev/null && "
            "cp -r 'my prefix/share/doc/fatrt/samples' .");
}

TEST_WITH(meson_sample_runs_and_follows_its_images, PACKAGES, 1, "MESON") {
    install();
    SHOWS(0, "ok: backend=host",
          shell(IN_SAMPLES "{ $MESON setup out meson && $MESON compile -C out; }" OR_SHOW_LOG
                           "out/saxpy"));
    SHOWS(1, "value 1 is",
          shell(IN_SAMPLES
                "sed -i 's/+ y/- y/' saxpy/saxpy_host.c && $MESON compile -C out" OR_SHOW_LOG
                "out/saxpy"));
}

TEST_WITH(cargo_sample_runs_and_follows_its_images, PACKAGES, 1, "CARGO") {
#define CARGO_RUN                                                                                  \
    "PATH=$(dirname $CARGO):$PATH $CARGO run --quiet --offline --manifest-path rust/Cargo.toml"
    install();
    ENDS(shell(IN_SAMPLES CARGO_RUN), 0, "ok: saxpy of 100000 values\n");
    SHOWS(1, "the result is wrong",
          shell(IN_SAMPLES "sed -i 's/+ y/- y/' saxpy/saxpy_host.c && " CARGO_RUN));
}
