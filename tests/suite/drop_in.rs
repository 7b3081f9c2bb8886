//! Compares our three ABIs with the real libraries, and runs programs that those built.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rankwire_generator::{Flavor, constants};
use rankwire_tests::{
    compile, compile_with, exports, library, limited, output, peer, prefix, scratch, source, succeed, tool,
};

/// A real implementation's compiler wrapper. Those of conda-forge put an `RPATH` into the program.
fn wrapper(flavor: Flavor, fortran: bool) -> Command {
    let (implementation, name) = match flavor {
        Flavor::Standard => ("mpich", "mpicc_abi"),
        _ => (flavor.name(), if fortran { "mpifort" } else { "mpicc" }),
    };
    let mut command = limited(peer(implementation).join("bin").join(name));
    command.envs([("MPICH_CC", "cc"), ("OMPI_CC", "cc"), ("MPICH_FC", "gfortran"), ("OMPI_FC", "gfortran")]);
    command
}

fn built_by(flavor: Flavor, program: &str, directory: &Path) -> PathBuf {
    let directory = directory.join(flavor.name());
    fs::create_dir_all(&directory).expect("a writable directory");
    let is_fortran = !program.ends_with(".c");
    compile_with(
        wrapper(flavor, is_fortran),
        &source(program),
        &directory,
        if is_fortran { &["-fallow-argument-mismatch"] } else { &[] },
    )
}

/// Compiles a check of each constant in a column of our table.
fn check_constants(flavor: Flavor, compiler: Command, directory: &Path) {
    let mut program = String::from(
        "#include \"check.h\"\n#define SAME(name, value) if ((long)(name) != (value)) wrong = puts(#name);\n",
    );
    program += "int main(void) {\n    int wrong = 0;\n";
    for domain in constants::domains() {
        for constant in domain.constants.iter().filter(|constant| !constant.name.starts_with("MPIX_")) {
            let name = constant.name;
            // Open MPI's header has only the Fortran types of the compiler that built it, and hides removed ones.
            let is_optional = flavor == Flavor::OpenMpi && domain.name == "datatype";
            let check = match (constant.published(flavor), constant.symbol().filter(|_| flavor == Flavor::OpenMpi)) {
                _ if matches!(name, "MPI_LB" | "MPI_UB") => continue,
                (Some(_), Some(symbol)) => format!("SAME({name}, (long)&{symbol})"),
                (Some(value), None) => format!("SAME({name}, {value})"),
                (None, _) => continue,
            };
            program += &if is_optional { format!("#ifdef {name}\n{check}\n#endif\n") } else { check + "\n" };
        }
    }
    let path = directory.join("constants.c");
    fs::write(&path, program + "    return wrong != 0;\n}\n").expect("a writable directory");
    succeed(&mut limited(compile_with(compiler, &path, directory, &[])));
}

#[test]
fn constants_equal_those_of_the_real_headers() {
    let directory = scratch("constants");
    check_constants(Flavor::Standard, tool("mpicc"), &directory);
    for flavor in Flavor::ALL {
        check_constants(flavor, wrapper(flavor, false), &directory);
    }
}

#[test]
fn our_header_has_all_that_mpichs_standard_header_has() {
    let theirs = fs::read_to_string(peer("mpich").join("include/mpi_abi.h")).expect("MPICH's header");
    let ours = fs::read_to_string(prefix().join("include/mpi.h")).expect("our header");
    let words = |text: &'_ str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric() && c != '_').map(String::from).collect()
    };
    let (ours, mut missing) = (words(&ours), words(&theirs));
    // Its private tags and macros, and a word in a comment.
    missing.retain(|word| !word.starts_with("MPI_ABI_") && !word.ends_with("_t") && word != "MPI_T");
    missing.retain(|word| word.starts_with("MPI_") && !ours.contains(word));
    assert!(missing.is_empty(), "{missing:?}");

    // A compiler accepts a second declaration only if it agrees. MPICH's partitioned calls predate an erratum.
    let prototypes = theirs
        .lines()
        .filter(|line| line.starts_with("int MPI_") && !line.contains("Psend_init") && !line.contains("Precv_init"));
    let path = scratch("prototypes").join("both.c");
    fs::write(&path, ["#include <mpi.h>"].into_iter().chain(prototypes).collect::<Vec<_>>().join("\n"))
        .expect("a writable directory");
    succeed(tool("mpicc").arg("-fsyntax-only").arg(path));
}

#[test]
fn symbols_and_sizes_match_the_real_libraries() {
    let open_mpi = ["libmpi.so.40", "libmpi_mpifh.so.40", "libmpi_usempi_ignore_tkr.so.40", "libmpi_usempif08.so.40"];
    for (flavor, files) in [(Flavor::Mpich, &["libmpi.so.12", "libmpifort.so.12"][..]), (Flavor::OpenMpi, &open_mpi)] {
        let (ours, mut wrong) = (exports(&library(flavor)), Vec::new());
        let header = fs::read_to_string(peer(flavor.name()).join("include/mpi.h")).expect("the real header");
        for (name, size) in files.iter().flat_map(|file| exports(&peer(flavor.name()).join("lib").join(file))) {
            let is_object_of_the_header = size.is_some() && header.contains(&format!(" {name};"));
            let is_procedure = size.is_none() && (name.starts_with("MPI_") || name.starts_with("mpi_"));
            // Open MPI's further spellings serve only its own libraries, and MPI_Session_set_info is in no standard.
            let is_private = ["_f", "_f08", "_f90", "_f90_", "_f90__", "_F90"].iter().any(|end| name.ends_with(end))
                || name.to_lowercase().contains("session_set_info");
            let is_public = is_object_of_the_header || (is_procedure && !is_private);
            if ours.get(&name).map_or(is_public, |own| *own != size) {
                wrong.push(name);
            }
        }
        assert!(wrong.is_empty(), "{} lacks these, or has another size: {wrong:?}", flavor.soname());
    }
}

#[test]
fn programs_of_all_abis_share_a_job() {
    let directory = scratch("mixed-job");
    let mut job = tool("mpirun");
    job.args(["-n", "1"]).arg(compile(&source("fixtures/portable.c"), &directory, &[]));
    for flavor in Flavor::ALL {
        // Through a script, as applications often are started.
        job.args([":", "-n", "1", "sh", "-c", "$0"]).arg(built_by(flavor, "fixtures/portable.c", &directory));
    }
    let output = succeed(&mut job);
    assert_eq!(output.matches(&format!("{}/lib/", prefix().display())).count(), 4, "{output}");
}

#[test]
fn redirection_can_be_turned_off_and_on() {
    let program = built_by(Flavor::Mpich, "fixtures/portable.c", &scratch("redirection"));
    let loaded = |flags: &[&str]| {
        let mut job = tool("mpirun");
        String::from_utf8(output(job.args(flags).args(["-n", "1", "ldd"]).arg(&program)).stdout).expect("text")
    };
    let ours = library(Flavor::Mpich).display().to_string();
    assert!(loaded(&[]).contains(&ours) && !loaded(&["--no-drop-in"]).contains(&ours));
    let script = succeed(tool("rankwire").arg("env")) + "exec \"$0\"";
    assert!(succeed(limited("sh").args(["-c", &script]).arg(&program)).contains("Rankwire"));
}

#[test]
fn attributes_and_errors_work_through_the_other_abis() {
    let directory = scratch("foreign-c");
    for flavor in [Flavor::Mpich, Flavor::OpenMpi] {
        succeed(tool("mpirun").args(["-n", "1"]).arg(built_by(
            flavor,
            "programs/environment/attributes.c",
            &directory,
        )));
    }
}

/// The modules of conda-forge suit only its own gfortran, but `mpif.h` suits any.
#[cfg(feature = "languages")]
#[test]
fn fortran_works_through_the_other_abis() {
    let directory = scratch("foreign-fortran");
    for flavor in [Flavor::Mpich, Flavor::OpenMpi] {
        succeed(tool("mpirun").args(["-n", "3"]).arg(built_by(flavor, "programs/fortran/header.f", &directory)));
    }
}
