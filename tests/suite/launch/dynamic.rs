//! Spawning without `mpirun` and onto other hosts, and connecting jobs that were started apart.

use std::path::PathBuf;
use std::sync::LazyLock;

use rankwire_tests::{compile, scratch, source};

use super::{Script, hosts};

/// Makes `launch/jobs.c` available as `$JOBS`.
pub fn with_jobs(mut script: Script) -> Script {
    static JOBS: LazyLock<PathBuf> = LazyLock::new(|| compile(&source("launch/jobs.c"), &scratch("launch-jobs"), &[]));
    script.command.env("JOBS", &*JOBS);
    script
}

#[test]
fn a_program_without_mpirun_finds_one_beside_its_library() {
    with_jobs(Script::new("PATH=/nowhere $JOBS spawn 3")).prints("local local local\n");
}

#[test]
fn a_program_without_mpirun_ends_when_its_child_fails() {
    with_jobs(Script::new("$JOBS crash; exit")).ends(137, &["of job 2", "status 3"]);
}

#[test]
fn separate_jobs_meet_through_a_folder_of_names() {
    let text =
        "export RANKWIRE_NAME_FOLDER=$PWD; mpirun -n 2 $JOBS serve & mpirun -n 3 $JOBS call; $JOBS call; wait $!; ls";
    with_jobs(Script::new(text)).prints("local local local\nlocal\n");
}

#[test]
fn a_client_that_dies_ends_the_server_only_while_they_are_connected() {
    let text = "export RANKWIRE_NAME_FOLDER=$PWD; mpirun -n 2 $JOBS serve &
        $JOBS call crash-later; sleep 1.2; kill -0 $! && echo alive; $JOBS call crash; wait $!";
    let printed = with_jobs(Script::new(text)).ends(1, &["rank 0 of a connected job has ended without finalizing"]);
    assert!(printed.contains("alive"), "{printed}");
}

#[test]
fn children_go_where_slots_are_free() {
    with_jobs(hosts::script("mpirun -n 1 -H localhost:1,a:2 $JOBS spawn 2")).prints("a a\n");
}

#[test]
fn a_spawn_adds_hosts_and_survives_one_that_is_down() {
    let printed =
        with_jobs(hosts::script("mpirun -n 2 $JOBS spawn 2 a:2 down a:2 b:2; xargs <logins")).ends(0, &["no route"]);
    let lines: Vec<_> = printed.lines().collect();
    assert!(lines[1].contains("cannot start the daemon on down"), "{printed}");
    assert_eq!([lines[0], lines[2], lines[3], lines[4]], ["a a", "a a", "b b", "root>a root>down root>b"]);
}
