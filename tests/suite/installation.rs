//! The installed tree: what it exports, and how tools and build systems meet it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use rankwire_generator::{Flavor, procedures};
use rankwire_tests::{compile, compile_with, exports, library, limited, prefix, scratch, source, succeed, tool};

#[test]
fn every_procedure_is_exported_with_its_profiling_twin() {
    for flavor in Flavor::ALL {
        let exported = exports(&library(flavor));
        let mut wanted: Vec<_> = procedures::all().flat_map(|p| p.c_names(flavor)).map(|name| name.0).collect();
        let in_fortran = procedures::all().filter(|procedure| procedure.is_in_fortran());
        wanted.extend(in_fortran.map(|procedure| procedure.full_name().to_uppercase()));
        wanted.retain(|name| !exported.contains_key(name) || !exported.contains_key(&format!("P{name}")));
        assert!(wanted.is_empty(), "{} lacks {wanted:?}", flavor.soname());
    }
}

#[test]
fn only_names_of_mpi_are_exported() {
    for flavor in Flavor::ALL {
        let own: &[&str] = match flavor {
            Flavor::Standard => &[],
            Flavor::Mpich => &["mpir_", "pmpir_", "pmpixr_", "mpipriv", "mpifcmb", "__mpi_"],
            Flavor::OpenMpi => &["ompi_", "pompi_", "__mpi_", "_zn3mpi"],
        };
        let starts = [&["mpi_", "pmpi_", "mpix_", "pmpix_"], own].concat();
        let mut names: Vec<_> = exports(&library(flavor)).into_keys().collect();
        names.retain(|name| !starts.iter().any(|start| name.to_lowercase().starts_with(start)));
        assert!(names.is_empty(), "{} exports {names:?}", flavor.soname());
    }
}

#[test]
fn the_library_needs_only_the_c_runtime() {
    let dynamic = succeed(Command::new("readelf").arg("--dynamic").arg(library(Flavor::Standard)));
    for line in dynamic.lines().filter(|line| line.contains("(NEEDED)")) {
        let parts = ["[libc.", "[libm.", "[libdl.", "[libpthread.", "[librt.", "[libgcc_s.", "[ld-linux"];
        assert!(parts.iter().any(|part| line.contains(part)), "{line}");
    }
}

/// The functions that the C programs under a directory call, as their objects say.
fn called_in(directory: &Path, objects: &Path, called: &mut BTreeSet<String>) {
    for entry in fs::read_dir(directory).expect("a readable directory") {
        let path = entry.expect("a directory entry").path();
        if path.is_dir() {
            called_in(&path, objects, called);
        } else if path.extension().is_some_and(|extension| extension == "c") {
            let object = compile(&path, objects, &["-c", "-g0"]);
            called.extend(succeed(Command::new("nm").arg("-uj").arg(object)).lines().map(String::from));
        }
    }
}

#[test]
fn every_function_is_called_by_a_test_program() {
    let mut called = BTreeSet::new();
    called_in(&source("programs"), &scratch("coverage"), &mut called);
    // Each program is also run with these twins in place of the plain calls.
    let twinned = procedures::all().filter(|p| p.twin_takes_the_same_arguments() && called.contains(&p.full_name()));
    called.extend(twinned.map(|procedure| procedure.full_name() + "_c").collect::<Vec<_>>());
    let names = procedures::all().flat_map(|procedure| procedure.c_names(Flavor::Standard));
    let untested: Vec<_> = names.map(|name| name.0).filter(|name| !called.contains(name)).collect();
    assert!(untested.is_empty(), "no program calls these {}: {}", untested.len(), untested.join(" "));
}

#[test]
fn the_header_suits_strict_old_compilers() {
    let directory = scratch("strict-header");
    fs::write(directory.join("empty.c"), "#include <mpi.h>\n#include <mpi-ext.h>\n").expect("a writable directory");
    let flags = ["-std=c89", "-pedantic", "-Wall", "-Wextra", "-Wstrict-prototypes", "-Werror", "-fsyntax-only"];
    succeed(tool("mpicc").args(flags).arg(directory.join("empty.c")));
}

#[test]
fn a_profiling_tool_sees_the_programs_calls_and_no_others() {
    let directory = scratch("profiling");
    let (program, counter) = (source("fixtures/portable.c"), source("fixtures/counter.c"));
    let preloaded = compile(&counter, &directory, &["-shared", "-fPIC"]);
    let plain = compile(&program, &directory, &[]);
    let preload = format!("LD_PRELOAD={}", preloaded.display());
    assert!(succeed(tool("mpirun").args(["-n", "2", "-x", &preload]).arg(plain)).contains("2 barriers\n"));
    let linked = compile(&program, &directory, &[&counter.to_string_lossy()]);
    assert!(succeed(tool("mpirun").args(["-n", "2"]).arg(linked)).contains("2 barriers\n"));
}

#[test]
fn the_tree_works_where_it_is_moved() {
    let directory = scratch("moved");
    let moved = directory.join("another place");
    succeed(Command::new("cp").arg("-a").arg(prefix()).arg(&moved));
    let program = compile_with(limited(moved.join("bin/mpicc")), &source("fixtures/portable.c"), &directory, &[]);
    let output = succeed(limited(moved.join("bin/mpirun")).args(["-n", "2"]).arg(program));
    assert!(output.contains(&format!("{}/lib/", moved.display())), "{output}");
}

#[cfg(feature = "languages")]
#[test]
fn the_fortran_example_runs() {
    let program = compile(&source("../examples/ring.f90"), &scratch("fortran-example"), &[]);
    assert_eq!(succeed(tool("mpirun").args(["-n", "4"]).arg(program)), "The sum of 4 ranks is 6\n");
}

/// Hides gfortran's name, so that it gets the module for compilers whose descriptors the library cannot read.
#[cfg(feature = "languages")]
#[test]
fn an_unknown_fortran_compiler_gets_a_working_module() {
    let mut compiler = tool("mpifort");
    compiler.env("RANKWIRE_FC", r#"sh -c '[ "$1" = --version ] || exec gfortran "$@"' sh"#);
    let program = source("programs/fortran/use_mpi_f08.f90");
    let program = compile_with(compiler, &program, &scratch("unknown-fortran"), &[]);
    assert!(succeed(Command::new("nm").arg(&program)).contains("mpi_isend_f08_"));
    succeed(tool("mpirun").args(["-n", "2"]).arg(program));
}

/// flang's array descriptors differ from gfortran's.
#[cfg(feature = "peers")]
#[test]
fn flang_passes_array_sections() {
    let mut compiler = tool("mpifort");
    compiler.env("RANKWIRE_FC", "flang-new-19");
    let program = compile_with(compiler, &source("programs/fortran/sections.f90"), &scratch("flang"), &[]);
    succeed(tool("mpirun").args(["-n", "2"]).arg(program));
}

#[cfg(feature = "peers")]
#[test]
fn pkg_config_gives_working_flags() {
    let mut query = Command::new("pkg-config");
    let flags =
        succeed(query.env("PKG_CONFIG_PATH", prefix().join("lib/pkgconfig")).args(["--cflags", "--libs", "mpi"]));
    let flags: Vec<_> = flags.split_whitespace().collect();
    let program = compile_with(limited("cc"), &source("fixtures/portable.c"), &scratch("pkg-config"), &flags);
    assert!(succeed(&mut limited(program)).contains("Rankwire"));
}
