//! Asking a running job what it waits for.

use super::Script;

const STUCK: &str = r#"
#include <mpi.h>
int main(void) {
    MPI_Init(0, 0);
    return MPI_Recv(0, 0, MPI_INT, 0, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
"#;

#[test]
fn a_deadlocked_job_that_is_left_running_can_be_listed_and_questioned() {
    let script = r#"
        mpicc -g stuck.c -o stuck
        mpirun --mca end_on_deadlock no -n 3 ./stuck 2>said & job=$!
        until grep -q deadlock said; do sleep 0.1; done
        rankwire ps | awk -v job=$job '$1 == job { print $2, $3, $5 }'
        rankwire why $job
        kill $job; wait
        rankwire why $job
    "#;
    let shown = Script::new(script).file("stuck.c", STUCK).ends(1, &["no answer from an mpirun of yours"]);
    assert_eq!(
        shown,
        "3 3 ./stuck\n3 of 3 ranks are stalled in MPI\n  \
         ranks 0-2: in MPI_Recv at stuck.c:5, waiting to receive from rank 0, tag 5, on MPI_COMM_WORLD\n  \
         cycle of waiting ranks: 0 -> 0\n"
    );
}
