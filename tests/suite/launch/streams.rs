//! Input and output.

use super::Script;

#[test]
fn only_the_standard_output_is_a_terminal_and_bytes_pass_unchanged() {
    Script::new("mpirun -n 1 sh -c 'for n in 0 1 2; do test -t $n; echo $?; done'").prints("1\n0\n1\n");
    Script::new("head -c 3000000 /dev/urandom >data; mpirun -n 2 cat <data | cmp - data").prints("");
}

#[test]
fn lines_written_in_pieces_stay_whole() {
    let script =
        "mpirun -n 4 sh -c 'for n in $(seq 123); do printf $PMI_RANK; printf -- -%05000d- 0; echo $PMI_RANK; done' >out
        sort out | uniq -c | tr -s '0 ' | xargs";
    Script::new(script).prints("123 0-0-0 123 1-0-1 123 2-0-2 123 3-0-3\n");
}

#[test]
fn a_prompt_appears_before_it_is_answered() {
    let script = "coproc mpirun -n 2 sh -c '[ $PMI_RANK = 1 ] || { printf name?; read name; echo $name >answer; }'
        read -n 5 prompt <&${COPROC[0]}; echo $prompt >&${COPROC[1]}; wait; cat answer";
    Script::new(script).prints("name?\n");
}

#[test]
fn the_input_goes_to_whom_it_is_meant_for() {
    let script = "for who in 1 all none; do echo $who | mpirun -n 2 -l --stdin $who cat | sort; done; true";
    Script::new(script).prints("[1] 1\n[0] all\n[1] all\n");
}

#[test]
fn output_is_tagged_merged_or_filed() {
    let both = "-n 2 sh -c 'echo out; printf err >&2'";
    Script::new(&format!("mpirun --tag-output {both} 2>errors | sort; sort errors"))
        .prints("[1,0]<stdout>:out\n[1,1]<stdout>:out\n[1,0]<stderr>:err\n[1,1]<stderr>:err\n");
    Script::new("mpirun -n 1 --merge-stderr-to-stdout sh -c 'echo a; echo b >&2; echo c'").prints("a\nb\nc\n");
    Script::new(&format!("mpirun --output-filename logs {both}; cat logs/1/rank.1/std{{out,err}}"))
        .prints("out\nout\nout\nerr");
    Script::new(&format!("mpirun --output file=log:nocopy {both}; cat log.1.0.err")).prints("err");
    Script::new(&format!("mpirun -outfile-pattern o%r {both}; cat o1")).prints("out\n");
}

#[test]
fn output_through_a_ranks_own_filter_arrives() {
    Script::new("mpirun -n 1 bash -c 'exec > >(sort); echo b; echo a'").prints("a\nb\n");
}

#[test]
fn a_reader_that_leaves_or_a_full_disk_ends_the_job() {
    assert_eq!(Script::new("mpirun -n 2 yes | head -1").ends(141, &[]), "y\n");
    Script::new("mpirun -n 2 yes >/dev/full").ends(1, &["cannot write to stdout"]);
}

#[test]
fn a_reader_that_stalls_does_not_hold_up_the_time_limit() {
    Script::new("mkfifo pipe; exec 3<>pipe; mpirun --timeout 0.2 -n 2 yes >pipe").ends(110, &[]);
}
