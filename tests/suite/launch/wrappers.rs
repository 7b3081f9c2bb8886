//! The compiler wrappers, and the build systems that question them.

use rankwire_tests::prefix;

use super::Script;

#[test]
fn queries_are_answered_in_both_dialects() {
    let (compile, link) = ("-I@/include", "-L@/lib -Wl,-rpath,@/lib -lmpi_abi");
    for (command, expected) in [
        ("mpicc -show", format!("cc {compile} {link}")),
        ("mpicxx --showme -c 'a b.cc'", format!("c++ -c \"a b.cc\" {compile}")),
        ("mpicc -showme:compile", compile.into()),
        ("mpicc -show-link-info", link.into()),
        ("mpicc -compile_info -cc=clang", format!("clang {compile}")),
        ("mpicc --showme:libs", "mpi_abi".into()),
        ("OMPI_CC='echo cc' mpicc a.o -lm", format!("cc a.o -lm {compile} {link}")),
        ("MPICH_CC='echo cc' mpicc --version", format!("cc --version {compile}")),
    ] {
        Script::new(command).prints(&format!("{}\n", expected.replace('@', prefix().to_str().unwrap())));
    }
}

#[test]
fn a_wrong_compiler_is_named() {
    Script::new("RANKWIRE_CC=no-such-cc mpicc a.c").ends(1, &["cannot run no-such-cc"]);
    Script::new("OMPI_CC=mpicc mpicc a.c").ends(1, &["itself a wrapper"]);
}

#[cfg(feature = "languages")]
#[test]
fn cmake_and_meson_find_a_tree_that_was_moved() {
    let (project, tree) = (rankwire_tests::source("launch/project"), prefix().display());
    let moved =
        format!("cp -a '{tree}' 'new place'; PATH=\"$PWD/new place/bin:$PATH\"; project='{}'", project.display());
    let cmake = format!(
        "{moved}; cmake -S \"$project\" -B build >&2 && make -C build | grep ranks && ldd build/rank | grep -c 'new place'"
    );
    Script::new(&cmake).prints("3 ranks, 3 here, program 0\n1\n");
    let meson = format!("{moved}; meson setup build \"$project\" >&2 && ninja -C build >&2 && mpirun -n 2 build/rank");
    Script::new(&meson).prints("2 ranks, 2 here, program 0\n");
}
