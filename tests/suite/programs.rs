//! Runs each program under `programs/` as the comments at its top say.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use rankwire_generator::procedures;
use rankwire_tests::{compile, output, report, scratch, source, tool};

include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// The values of comment lines such as `// ranks: 2 5`, or `! ranks: 2 5` in Fortran.
fn directives<'a>(text: &'a str, name: &str) -> Vec<&'a str> {
    let comments = text.lines().filter_map(|line| line.strip_prefix("// ").or(line.strip_prefix("! ")));
    comments.filter_map(|comment| comment.strip_prefix(name)?.strip_prefix(':')).map(str::trim).collect()
}

fn words<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    lines.iter().flat_map(|line| line.split_whitespace()).collect()
}

fn or<'a>(values: Vec<&'a str>, default: &'a str) -> Vec<&'a str> {
    if values.is_empty() { vec![default] } else { values }
}

fn check(program: &str) {
    let (path, directory) = (source(program), scratch(program));
    let text = fs::read_to_string(&path).expect("a readable program");
    let (compile_flags, failures) = (words(&directives(&text, "compile")), directives(&text, "fails"));
    let run = |executable: &Path, (flags, ranks): (&str, &str)| {
        let mut job = tool("mpirun");
        job.current_dir(&directory).args(flags.split_whitespace()).args(["-n", ranks]).arg(executable);
        let ended = output(&mut job);
        let errors = String::from_utf8_lossy(&ended.stderr);
        let as_expected = ended.status.success() == failures.is_empty() && ended.status.code() != Some(124);
        assert!(as_expected && failures.iter().all(|text| errors.contains(text)), "{}", report(&job, &ended));
    };
    let counts = or(words(&directives(&text, "ranks")), "2");
    let variants = or(directives(&text, "mpirun"), "");
    let executable = compile(&path, &directory, &compile_flags);
    for flags in &variants {
        counts.iter().for_each(|ranks| run(&executable, (flags, ranks)));
    }
    if program.ends_with(".c") && failures.is_empty() {
        let flags = [&compile_flags[..], &large_count_flags()].concat();
        run(&compile(&path, &directory, &flags), (variants[0], counts[counts.len().min(2) - 1]));
    }
}

/// Makes a C program call the `_c` twin of each procedure that differs from it only in numbers passed by value.
fn large_count_flags() -> [&'static str; 2] {
    static HEADER: LazyLock<String> = LazyLock::new(|| {
        let names =
            procedures::all().filter(|procedure| procedure.twin_takes_the_same_arguments()).map(|p| p.full_name());
        let macros: String = names.map(|name| format!("#define {name}(...) {name}_c(__VA_ARGS__)\n")).collect();
        let path = scratch("large-counts").join("large.h");
        fs::write(&path, format!("#define _GNU_SOURCE\n#include <mpi.h>\n{macros}")).expect("a writable directory");
        path.display().to_string()
    });
    ["-include", &HEADER]
}
