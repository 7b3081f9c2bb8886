//! A debugger finds the ranks through MPIR, as TotalView and DDT do.

use std::fs;

use rankwire_tests::{compile, limited, prefix, scratch, succeed};

const PROGRAM: &str = r#"
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("rank %d is process %d; %s\n", rank, getpid(), access("released", F_OK) ? "early" : "released");
    MPI_Finalize();
}
"#;

/// An entry of the table is three words: the host, the program and the process.
const SCRIPT: &str = r#"
set language c
set detach-on-fork on
break MPIR_Breakpoint
starti
set var *(int *) &MPIR_being_debugged = 1
continue
printf "state %d, size %d\n", *(int *) &MPIR_debug_state, *(int *) &MPIR_proctable_size
set $table = *(char ***) &MPIR_proctable
set $rank = 0
while $rank < 3
    printf "%d %d %s\n", $rank, *(int *) &$table[3 * $rank + 2], $table[3 * $rank + 1]
    set $rank = $rank + 1
end
shell sleep 0.2; touch released
continue
"#;

#[test]
fn gdb_reads_the_process_table_while_the_ranks_wait() {
    let directory = scratch("debugger");
    fs::write(directory.join("ranks.c"), PROGRAM).unwrap();
    fs::write(directory.join("script"), SCRIPT).unwrap();
    let program = compile(&directory.join("ranks.c"), &directory, &[]);
    let mut gdb = limited("gdb");
    gdb.current_dir(&directory).args(["-batch", "-nx", "-iex", "set debuginfod enabled off", "-x", "script", "--args"]);
    let log = succeed(gdb.arg(prefix().join("bin/mpirun")).args(["-n", "3"]).arg(&program));
    assert!(log.contains("state 1, size 3"), "{log}");
    let entries: Vec<_> =
        log.lines().filter_map(|line| line.strip_suffix(&format!(" {}", program.display()))).collect();
    assert_eq!(entries.len(), 3, "{log}");
    for (rank, pid) in entries.into_iter().filter_map(|entry| entry.split_once(' ')) {
        assert!(log.contains(&format!("rank {rank} is process {pid}; released")), "{log}");
    }
}
