//! Jobs whose ranks are killed at random moments.

use std::path::Path;
use std::process::Command;

use rankwire_tests::{compile, scratch, source, succeed, tool};

fn mpirun(flags: &[&str], ranks: u32, program: &Path) -> Command {
    let mut command = tool("mpirun");
    command.args(["--with-ft", "ulfm", "--timeout", "60", "-n", &ranks.to_string()]).args(flags).arg(program);
    command
}

/// `RANKWIRE_TEST_KILLS` is the number of runs.
fn survive_kills(name: &str, flags: &[&str]) {
    let program = compile(&source("fault/kills.c"), &scratch(name), &["-O2"]);
    let runs = std::env::var("RANKWIRE_TEST_KILLS").map_or(15, |runs| runs.parse().unwrap());
    for seed in 0..runs {
        let output = succeed(mpirun(flags, 8, &program).arg(seed.to_string()));
        let lines: Vec<_> = output.lines().collect();
        let all_spared_spoke = output.starts_with(&format!("{} spared", lines.len()));
        assert!(all_spared_spoke && lines.iter().all(|line| *line == lines[0]), "seed {seed}:\n{output}");
    }
}

#[test]
fn survivors_agree_over_shared_memory() {
    survive_kills("kills-shm", &[]);
}

#[test]
fn the_example_solver_gets_the_same_answer_whoever_dies() {
    let directory = scratch("solver");
    let program = compile(&source("../examples/solver.c"), &directory, &["-O2"]);
    let solve = |deaths: &[&str]| succeed(mpirun(&[], 4, &program).args(deaths).current_dir(&directory));
    let answer = solve(&[]);
    assert!(answer.starts_with("checksum"), "{answer}");
    for deaths in [&["2@130", "0@410"][..], &["1@0", "3@0"], &["0@99", "1@200", "2@350", "3@599"]] {
        assert_eq!(solve(deaths), answer, "{deaths:?}");
    }
}

#[test]
fn survivors_agree_over_tcp() {
    survive_kills("kills-tcp", &["--mca", "btl", "tcp,self", "--mca", "tcp_include", "lo"]);
}
