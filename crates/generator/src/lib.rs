//! Writes entry points, headers and Fortran modules from the tables of procedures and constants.
//!
//! It runs in build scripts and in `xtask`, on input that is part of the source, so a mistake in a table is a panic.

/// Appends a formatted line to a `String`.
macro_rules! emit {
    ($out:expr, $($line:tt)+) => {{
        $out.push_str(&format!($($line)+));
        $out.push('\n');
    }};
}

mod c_entries;
pub mod constants;
pub mod fortran;
mod functions;
pub mod header;
mod kinds;
pub mod procedures;
mod shims;
mod translation;

use std::path::{Path, PathBuf};
use std::{env, fs};

pub use constants::Flavor;
use functions::Functions;

fn cargo_directory(variable: &str) -> PathBuf {
    env::var_os(variable).expect("called from a build script").into()
}

fn write_output(name: &str, text: String) {
    fs::write(cargo_directory("OUT_DIR").join(name), text).expect("the build directory is writable");
}

fn scan_api(from_manifest: &str) -> Functions {
    let api = cargo_directory("CARGO_MANIFEST_DIR").join(Path::new(from_manifest));
    println!("cargo::rerun-if-changed={}", api.display());
    Functions::scan(&api)
}

/// The build script of `rankwire-abi`.
pub fn build_abi() {
    write_output("constants.rs", translation::rust_constants());
    write_output("shims.rs", shims::generate(&scan_api("src/api")));
}

/// The build script of a library's crate.
pub fn build_library(flavor: Flavor) {
    let functions = scan_api("../abi/src/api");
    // Separate modules are compiled in parallel.
    let c = module("c", c_entries::generate(flavor, &functions));
    write_output("generated.rs", translation::generate(flavor) + &c + &fortran::entries::generate(flavor, &functions));
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{}", flavor.soname());
    // Threads and exit handlers outlive a `dlclose`, which MPI.jl makes after asking for the version.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}

fn module(name: &str, items: String) -> String {
    format!("mod {name} {{\nuse super::*;\n{items}}}\n")
}

/// `pvar_class` becomes `PvarClass`.
fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..].to_lowercase()).collect()
}

/// The lines of a table that are neither blank nor comments.
fn rows(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn join(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join(", ")
}
