//! Options, and what ranks find when they start.

use super::Script;

#[test]
fn several_programs_form_one_world() {
    Script::new("mpirun -np 2 $RANK : --n=1 $RANK : -np2 $RANK").prints("5 ranks, 5 here, program 2\n");
    Script::new("mpirun --app apps").file("apps", "# two\r\n-n 1 true\r\n\r\n-n 1 echo 'a  #b'\r\n").prints("a  #b\n");
}

#[test]
fn a_program_runs_without_a_launcher_but_not_under_an_unknown_one() {
    Script::new("$RANK").prints("1 ranks, 1 here, program 0\n");
    Script::new("SLURM_STEP_NUM_TASKS=2 $RANK || exit 9").ends(9, &["one of several", "--mpi=pmi"]);
    Script::new("RANKWIRE_DAEMON=$(mpirun -n 1 printenv RANKWIRE_DAEMON) $RANK || exit 9")
        .ends(9, &["cannot reach the mpirun"]);
}

#[test]
fn ranks_may_run_mpi_programs_in_turn_or_as_children() {
    Script::new("mpirun -n 3 sh -c '$RANK && $RANK'").prints(&"3 ranks, 3 here, program 0\n".repeat(2));
    Script::new("mpirun -n 2 $RANK system $RANK").prints("1 ranks, 1 here, program 0\n");
    Script::new("mpirun -n 2 $RANK system 'mpirun -n 3 $RANK'").prints("3 ranks, 3 here, program 0\n");
}

#[test]
fn variables_reach_the_ranks_that_they_are_for() {
    let script = "export C=3 PMI_FD=9; mpirun --allow-run-as-root --oversubscribe --mca odd 4 -x A=1=1 -n 1 ./show : -x B=2 -envnone -n 1 ./show | sort";
    let show = "#!/bin/sh\necho $OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_RANK $A,$B,$C,$OMPI_MCA_odd,$PMI_FD";
    Script::new(script).file("show", show).prints("0/2 0 1=1,,3,4,\n1/2 1 1=1,2,,4,\n");
}

#[test]
fn the_command_line_beats_variables_and_those_beat_the_file() {
    let script = "export RANKWIRE_SETTINGS=file; show='-n 1 printenv RANKWIRE_TIMEOUT'; mpirun $show
        export MPIEXEC_TIMEOUT=200; mpirun $show; export RANKWIRE_TIMEOUT=300; mpirun $show; mpirun --timeout 400 $show";
    Script::new(script).file("file", "\u{feff}# mine\r\n\r\nTimeout\t= \"100\" # s\r\n").prints("100\n200\n300\n400\n");
}

#[test]
fn only_our_own_settings_file_refuses_unknown_keys() {
    let script =
        "export HOME=$PWD XDG_CONFIG_HOME=; mkdir -p .openmpi .config/rankwire; cp file .openmpi/mca-params.conf
        mpirun -n 1 printenv RANKWIRE_AGENT_ARGS; cp file .config/rankwire/settings.conf; mpirun -n 1 true";
    let script = Script::new(script).file("file", "plm_rsh_args = -o\u{a0}A=1\npml = ob1\n");
    assert_eq!(script.ends(1, &["settings.conf:2: there is no setting \"pml\""]), "-o A=1\n");
}

#[test]
fn programs_are_found_and_started_in_the_right_folder() {
    let script =
        "mkdir -p a/b; cp here a/b/there; mpirun -n 1 here; mpirun -n 1 --wdir a b/there; mpirun -n 1 --path a/b there";
    let test = "launch-command_line-programs_are_found_and_started_in_the_right_folder";
    Script::new(script).file("here", "basename \"$(pwd -P)\"").prints(&format!("{test}\na\n{test}\n"));
}

#[test]
fn ranks_are_bound_as_reported() {
    let script = "cpus() { \"$@\" grep Cpus_allowed_list /proc/self/status | cut -f2 | sort -u; }
        diff <(cpus) <(cpus mpirun -n 1) && diff <(cpus) <(cpus mpirun -n 2 --bind-to none) &&
        cpus mpirun -n 2 --bind-to hwthread --report-bindings >bound 2>report && sed 's/.*CPU //' report | sort -u | diff - bound";
    Script::new(script).prints("");
}

#[test]
fn many_ranks_start_under_a_low_soft_limit_and_keep_it() {
    Script::new("ulimit -Sn 64; mpirun -n 100 sh -c 'ulimit -Sn' | uniq -c | xargs").prints("100 64\n");
    Script::new("ulimit -n 64; mpirun -n 100 true").ends(1, &["100 ranks need", "ulimit -Hn"]);
}

#[test]
fn mistakes_are_named() {
    for (arguments, status, complaint) in [
        ("", 1, "no program given"),
        ("-n 0 true", 1, "-n: \"0\" is not a number from 1"),
        ("-n 2000000000 true", 1, "at most"),
        ("-n", 1, "-n needs N"),
        ("--frobnicate true", 1, "--frobnicate is not an option"),
        ("-n 1 true : -n 2", 1, "a program is missing"),
        ("--map-by rack true", 1, "\"rack\" is none of"),
        ("--mca timeout soon true", 1, "\"soon\" is not a number of seconds"),
        ("-n 2 --stdin 2 true", 1, "no rank 2"),
        ("--wdir nowhere true", 1, "there is no folder"),
        ("--hostfile nothing true", 1, "cannot read nothing"),
        ("--host localhost:1 -n 2 true", 1, "--oversubscribe"),
        ("no-such-program", 127, "no-such-program is neither on PATH"),
        ("/dev/null", 126, "not an executable file"),
    ] {
        Script::new(&format!("mpirun {arguments}")).ends(status, &[complaint]);
    }
}

#[test]
fn help_and_version_are_printed() {
    assert!(Script::new("mpirun --help").ends(0, &[]).contains("--tag-output"));
    assert!(Script::new("mpiexec --version").ends(0, &[]).starts_with("mpiexec (Rankwire) "));
}
