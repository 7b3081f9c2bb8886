//! Jobs on several hosts, with an agent that stands in for ssh and runs every daemon on this one.

use super::Script;

/// Like ssh, it hands its words to a shell, has an environment of its own, and may print a greeting.
const AGENT: &str = "#!/bin/sh
host=$1; shift; echo \"${HERE:-root}>$host\" >>\"$LAUNCH_TEST/logins\"; printf 'Welcome'
case $host in down) echo 'no route to host' >&2; exit 255;; old) echo; echo rankwire daemon 0.0.1; exec cat >/dev/null;; mute) exec sleep 1000;; esac
cd /; exec env -i HERE=$host HOME=/$host PATH=/usr/bin:/bin LAUNCH_TEST=\"$LAUNCH_TEST\" sh -c \"$*\"";

pub fn script(text: &str) -> Script {
    let preamble = "export RANKWIRE_AGENT=$PWD/agent; where() { mpirun \"$@\" sh -c 'echo $PMI_RANK ${HERE:-local}' | sort -n | cut -d' ' -f2 | xargs; }";
    Script::new(&format!("{preamble}\n{text}")).file("agent", AGENT)
}

#[test]
fn daemons_start_as_a_tree() {
    script("where --mca launch_fanout 2 -H a,b,c,localhost,d,e; sort logins | xargs")
        .prints("a b c local d e\na>b c>d c>e root>a root>c\n");
    script("where --mca launch_fanout 1 --mca plm_rsh_no_tree_spawn 1 -H a,b; sort logins | xargs")
        .prints("a b\nroot>a root>b\n");
}

#[test]
fn host_files_and_lists_combine_as_in_open_mpi() {
    let text = "where --hostfile hosts; where --hostfile hosts -H b; where --hostfile hosts -H ^a,^c; where --hostfile hosts -H +n2,+e:1
        where --hostfile hosts -N 1; where -f hydra -n 5; where --rankfile ranks; OMPI_MCA_orte_default_hostfile=hosts where -n 3";
    script(text)
        .file("hosts", "a slots=2\nb.example slots=1\nc slots=1\n")
        .file("hydra", "a:2\nb\n")
        .file("ranks", "rank 1=a slot=0\nrank 0=b slot=0\n")
        .prints("a a b.example c\nb.example\nb.example\nc a a\na b.example c\na a b a a\nb a\na a b.example\n");
    script("mpirun --hostfile hosts -H z true").file("hosts", "a\n").ends(1, &["z is not among the hosts"]);
}

#[test]
fn a_schedulers_allocation_is_used() {
    let text =
        "PBS_JOBID=1 PBS_NODEFILE=pbs where; LSB_JOBID=1 LSB_MCPU_HOSTS='b 1 a 2' where; JOB_ID=1 PE_HOSTFILE=pe where
        SLURM_JOB_ID=1 SLURM_NODELIST='n[08-10]' SLURM_TASKS_PER_NODE='1(x2),2' where";
    script(text)
        .file("pbs", "a\na\nb\n")
        .file("pe", "a 1 q@a UNDEFINED\nb 2 q@b 0,1\n")
        .prints("a a b\nb a a\na b b\nn08 n09 n10 n10\n");
}

#[test]
fn arguments_variables_and_input_arrive_byte_for_byte() {
    let text = r#"odd=$'a b\'"$(x)`y`;\\\n\xff*'; head -c 500000 /dev/urandom >data; { printf '%s||%s|%s|/b|' "$odd" "$odd" "$PWD"; cat data; } >expected
        ODD=$odd mpirun --mca launch_fanout 1 -H a --stdin 1 -n 1 true : -H b sh -c 'printf "%s|" "$@" "$ODD" "$(pwd)" $HOME; cat' sh "$odd" '' <data | cmp - expected"#;
    script(text).prints("");
}

#[test]
fn a_path_with_odd_characters_is_quoted_for_the_remote_shell() {
    script("odd=\"$PWD/it's \\$a; b\"; mkdir -p \"$odd/bin\"; ln -s $(which rankwire) \"$odd/bin\"; where --prefix \"$odd\" -H a").prints("a\n");
}

#[test]
fn a_host_that_cannot_be_used_is_named() {
    script("mpirun --mca launch_fanout 1 -H a,down true")
        .ends(1, &["no route to host", "cannot start the daemon on down", "255"]);
    script("mpirun -H a,old true").ends(1, &["on old: it has Rankwire 0.0.1"]);
    script("mpirun --mca launch_timeout 0.2 -H mute true").ends(1, &["on mute: no answer within 0.2 s"]);
    script("mpirun --prefix /nowhere -H a true").ends(1, &["is Rankwire installed at the same path"]);
}

#[test]
fn under_kubernetes_a_host_may_appear_late() {
    let late = "#!/bin/sh\n[ -e tried ] && exec ./agent \"$@\"; touch tried; exit 255";
    script("K_MPI_JOB_ROLE=launcher where --mca agent ./late -H a").file("late", late).prints("a\n");
}

#[test]
fn a_remote_failure_ends_the_job_everywhere() {
    script("mpirun -H a -n 2 sleep 1000 : -H b sh -c 'echo why >&2; exit 7'").ends(7, &["why\n", "rank 2 on b"]);
}

#[test]
fn a_daemon_that_dies_or_falls_silent_ends_the_job() {
    let kill_own_daemon = "mpirun -H a sleep 1000 : -H b sh -c 'setsid sleep 1000 & kill -KILL $PPID; sleep 1000'";
    script(kill_own_daemon).ends(1, &["lost the host b"]);
    let stop_own_daemon = "mpirun --mca host_timeout 0.6 -H b sh -c 'kill -STOP $PPID; sleep 1000'";
    script(stop_own_daemon).ends(1, &["lost the host b: it has been silent for 0.6 s"]);
}

#[test]
fn no_host_keeps_a_process_when_mpirun_is_killed() {
    let job = script("mpirun --mca launch_fanout 1 -H a,b,c sh -c 'setsid sleep 1000 & echo ready; wait'; exit $?")
        .until_ready(3);
    job.signal("KILL", &["mpirun"]);
    assert_eq!(job.end().0, Some(137));
}
