//! Jobs across hosts that are network namespaces, with real ssh and Slurm daemons.

use rankwire_tests::{limited, source};

use super::Script;
use super::dynamic::with_jobs;

pub(super) fn on_cluster(options: &[&str], text: &str) -> Script {
    let mut cluster = limited(source("cluster/run"));
    cluster.args(options).arg("--");
    Script::under(cluster, text)
}

const SIX: &str = "6 ranks, 2 here, program 0\n";

#[test]
fn a_job_runs_over_ssh() {
    let text =
        "mpirun --hostfile $HOSTFILE $RANK; mpirun --hostfile $HOSTFILE --map-by node --mca launch_fanout 1 $RANK";
    on_cluster(&[], text).prints(&SIX.repeat(2));
}

#[test]
fn children_are_spawned_on_other_hosts_again_and_again() {
    let text = "mpirun -n 2 -H n1:1,n2:1 $JOBS spawn 2 n3:2 n1,n2 n3,n2 n3:2; $JOBS spawn 2 n2,n3";
    with_jobs(on_cluster(&[], text)).prints("n3 n3\nn1 n2\nn3 n2\nn3 n3\nn2 n3\n");
}

#[test]
fn a_server_outlives_a_client_on_another_host_that_dies_after_disconnecting() {
    let text = "export RANKWIRE_NAME_FOLDER=$PWD; mpirun -H n1,n2 $JOBS serve &
        mpirun -H n3 $JOBS call crash-later; sleep 2.5; mpirun -H n3,n2 $JOBS call; wait $!";
    with_jobs(on_cluster(&[], text)).prints("n3\nn3 n2\n");
}

#[test]
fn a_job_runs_with_only_ipv6() {
    on_cluster(&["--ipv6-only"], "mpirun -H n1:2,[fd00:77::2]:2,n3:2 $RANK").prints(SIX);
}

/// The hosts share their process ids, so one of them sees what is left on all.
#[test]
fn no_fault_leaves_a_process_on_any_host() {
    let text = r#"try() {
            mpirun --hostfile $HOSTFILE --mca host_timeout 3 $RANK linger >out 2>>errors & job=$!
            until [ "$(grep -c ready out)" = 6 ]; do sleep 0.05; done
            eval "$1"; wait $job; echo $?; rm out
            while grep -qs '^rank' /proc/[0-9]*/comm; do sleep 0.05; done
        }
        first() { for pid in $(ip netns pids $1); do grep -qsx $2 /proc/$pid/comm && echo $pid && return; done; }
        try 'kill -KILL $(first n2 rank)'
        try 'kill -KILL $(first n3 rankwired)'
        try 'kill -KILL $job'
        try 'ip -netns n2 link set eth0 down'
        cat errors >&2"#;
    let complaints = ["on n2 (pid", "lost the host n3", "lost the host n2: it has been silent"];
    assert_eq!(on_cluster(&[], text).ends(0, &complaints), "137\n1\n137\n1\n");
}

#[test]
fn a_job_runs_in_and_under_slurm() {
    let text = "shape='--nodes=3 --ntasks-per-node=2'
        salloc $shape mpirun $RANK; srun -K $shape --mpi=pmi2 $RANK; srun -K $shape --mpi=pmix $RANK
        RANKWIRE_PMI_VERSION=1 srun -K $shape --mpi=pmi2 $RANK; ! srun -K $shape --mpi=none $RANK";
    assert_eq!(on_cluster(&["--slurm"], text).ends(0, &["give srun --mpi=pmix"]), SIX.repeat(4));
}

/// The variables and the host file that the operator gives to its launcher pod, which runs no rank itself.
#[test]
fn a_job_runs_as_the_kubernetes_operator_starts_it() {
    let text = "for n in 2 3; do echo 10.77.0.$n job-worker-$n.job.default.svc >>/etc/hosts; echo job-worker-$n.job.default.svc slots=2; done >hosts
        export OMPI_MCA_orte_default_hostfile=$PWD/hosts OMPI_MCA_orte_keep_fqdn_hostnames=true OMPI_MCA_orte_set_default_slots=2
        OMPI_MCA_plm_rsh_args='-o ConnectionAttempts=10' K_MPI_JOB_ROLE=launcher mpirun $RANK";
    on_cluster(&[], text).prints("4 ranks, 2 here, program 0\n");
}

#[test]
fn a_fault_tolerant_job_replaces_the_ranks_of_a_lost_host() {
    let text = r#"mpicc -I"$TESTS/programs" "$TESTS/fault/lost_host.c" -o program
        mpirun --with-ft ulfm --timeout 60 -H n1:1,n2:1,n3:1 --mca host_timeout 3 ./program >out & job=$!
        until [ "$(grep -c ready out)" = 3 ]; do sleep 0.05; done
        ip -netns n2 link set eth0 down
        wait $job && tail -1 out"#;
    let mut script = on_cluster(&[], text);
    script.command.env("TESTS", source(""));
    assert_eq!(script.ends(0, &["lost the host n2"]), "1 replaced\n");
}
