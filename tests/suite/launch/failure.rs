//! However a job ends, its status tells how, and no process is left: every test here checks that.

use super::Script;

#[test]
fn the_first_failure_is_named_and_decides_the_status() {
    for (how, status, complaint) in [
        ("exit 3", 3, "exited with status 3 without calling MPI_Finalize"),
        ("exit 0", 1, "exited with status 0 without calling MPI_Finalize"),
        ("crash", 137, "was killed by signal 9 (SIGKILL)"),
        ("abort 42", 42, "aborted the job with code 42"),
        ("abort 256", 1, "aborted the job with code 256"),
        ("error", 1, "MPI_Send"),
    ] {
        let out = Script::new(&format!("mpirun -n 3 $RANK {how}")).ends(status, &["mpirun: rank 2 on ", complaint]);
        assert_eq!(out, if how.starts_with("abort") { "last words\nunfinished" } else { "last words\n" });
    }
}

#[test]
fn the_initial_error_handler_can_be_chosen() {
    // The failed send returns, and the rank goes on to exit with 5.
    Script::new("mpirun --initial-errhandler mpi_errors_return -n 2 $RANK error 5").ends(5, &["exited with status 5"]);
}

#[test]
fn a_rank_that_never_initialises_does_not_leave_the_others_waiting() {
    Script::new("mpirun -n 2 $RANK : -n 1 true").ends(1, &["rank 2 on ", "without calling MPI_Init"]);
    Script::new("mpirun -n 1 sh -c '$RANK; $RANK' : -n 1 $RANK").ends(1, &["rank 1 on ", "without calling MPI_Init"]);
}

#[test]
fn a_death_behind_a_wrapper_that_lives_on_ends_the_job() {
    Script::new("mpirun -n 2 sh -c '$RANK crash; sleep 1000'").ends(1, &["the MPI program of rank 1"]);
}

#[test]
fn ranks_that_do_not_use_mpi_may_be_left_to_finish() {
    let job = "-n 1 false : -n 1 sh -c 'sleep 0.4; echo finished'";
    assert_eq!(Script::new(&format!("mpirun --mca abort_on_nonzero_exit no {job}")).ends(1, &["rank 0"]), "finished\n");
    Script::new("mpirun -n 1 false : -n 1 sleep 1000").ends(1, &["rank 0"]);
}

#[test]
fn the_time_limit_ends_even_ranks_that_ignore_sigterm() {
    let script = "MPIEXEC_TIMEOUT=0.3 mpirun --mca kill_delay 0.1 -n 2 sh -c 'trap \"\" TERM; sleep 1000'";
    Script::new(script).ends(110, &["time limit of 0.3 s"]);
}

#[test]
fn what_ranks_leave_behind_is_ended() {
    Script::new("mpirun -n 2 sh -c 'setsid sleep 1000 >/dev/null 2>&1 &'").prints("");
}

#[test]
fn signals_reach_the_ranks() {
    let rank = "trap 'echo usr1; got=1' USR1; echo ready; until [ $got ]; do sleep 0.02; done; true";
    let job = Script::new("mpirun -n 2 bash rank").file("rank", rank).until_ready(2);
    job.signal("USR1", &["mpirun"]);
    let (status, text) = job.end();
    assert_eq!((status, text.matches("usr1\n").count()), (Some(0), 2), "{text}");

    let job = Script::new("mpirun -n 2 bash rank")
        .file("rank", "trap 'echo saved; exit' TERM; sleep 1000 & echo ready; wait")
        .until_ready(2);
    job.signal("TERM", &["mpirun"]);
    assert_eq!(job.end(), (Some(143), "saved\nsaved\nmpirun: ending the job on signal 15 (SIGTERM)\n".into()));
}

#[test]
fn nothing_survives_mpirun_or_its_daemon() {
    for (victim, status) in [("mpirun", 137), ("rankwired", 1)] {
        let job = Script::new("mpirun -n 2 sh -c 'setsid sleep 1000 & $RANK linger; true'; exit $?").until_ready(2);
        job.signal("KILL", &[victim]);
        assert_eq!(job.end().0, Some(status));
    }
}

#[test]
fn wrapped_ranks_die_even_if_mpirun_and_its_daemon_are_killed_together() {
    let job = Script::new("mpirun -n 2 sh -c '$RANK linger; true'; exit $?").until_ready(2);
    job.signal("STOP", &["mpirun", "rankwired"]);
    job.signal("KILL", &["mpirun", "rankwired"]);
    assert_eq!(job.end().0, Some(137));
}
