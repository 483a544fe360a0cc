//! Embeds the kernel's images in an object, and links that and libfatrt.
use std::{env, path::PathBuf, process::Command};

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("the output is UTF-8").trim().to_owned()
}

/// The program that a variable names, or else the usual one.
fn tool(variable: &str, usual: &str) -> Command {
    println!("cargo:rerun-if-env-changed={variable}");
    Command::new(env::var_os(variable).unwrap_or_else(|| usual.into()))
}

/// A path from fatrt.pc, where a space has a backslash before it.
fn installed(name: &str) -> String {
    run(tool("PKG_CONFIG", "pkg-config").args(["--variable", name, "fatrt"])).replace("\\ ", " ")
}

fn source(name: &str) -> String {
    println!("cargo:rerun-if-changed=../saxpy/{name}");
    format!("../saxpy/{name}")
}

fn main() {
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let (host_kernels, object) = (out.join("saxpy_host.so"), out.join("saxpy.o"));

    run(Command::new("cc")
        .args(["-shared", "-fPIC", "-I", &installed("includedir"), &source("saxpy_host.c"), "-o"])
        .arg(&host_kernels));
    run(Command::new(installed("fatrt"))
        .args(["embed", "--name", "saxpy", &source("saxpy.ptx"), &source("saxpy.hipfb")])
        .arg(&host_kernels)
        .arg("-o")
        .arg(&object));

    // A library must follow the object that uses it, and Cargo puts its own libraries first.
    let libdir = installed("libdir");
    println!("cargo:rustc-link-arg={}", object.display());
    println!("cargo:rustc-link-arg={libdir}/libfatrt.so");
    println!("cargo:rustc-link-arg=-Wl,-rpath,{libdir}");
    println!("cargo:rustc-link-arg=-lc");
}
