//! Runs each program under `programs/` as the comments at its top say.

use std::fs;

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
    let executable = compile(&path, &directory, &words(&directives(&text, "compile")));
    let failures = directives(&text, "fails");
    for flags in or(directives(&text, "mpirun"), "") {
        for ranks in or(words(&directives(&text, "ranks")), "2") {
            let mut job = tool("mpirun");
            job.current_dir(&directory).args(flags.split_whitespace()).args(["-n", ranks]).arg(&executable);
            let ended = output(&mut job);
            let errors = String::from_utf8_lossy(&ended.stderr);
            let as_expected = ended.status.success() == failures.is_empty() && ended.status.code() != Some(124);
            assert!(as_expected && failures.iter().all(|text| errors.contains(text)), "{}", report(&job, &ended));
        }
    }
}
