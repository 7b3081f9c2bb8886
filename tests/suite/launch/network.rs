//! The test programs again, with their messages on a network.

use rankwire_tests::{compile, scratch, source, succeed, tool};

const TCP: &str = "--mca btl tcp,self --mca btl_tcp_if_include lo";

/// Runs a program of `programs/` with these flags.
fn run(program: &str, network: &str, flags: &str) {
    let folder = scratch(&format!("network-{network}-{}", program.replace('/', "-")));
    let executable = compile(&source(&format!("programs/{program}.c")), &folder, &[]);
    succeed(tool("mpirun").current_dir(&folder).args(flags.split_whitespace()).arg(executable));
}

fn run_all(network: &str, flags: &str) {
    for program in ["pt2pt/sizes", "pt2pt/forms", "threads/background", "collective/reductions", "one_sided/locks"] {
        run(program, network, &format!("{flags} -n 3"));
    }
    run("pt2pt/cancel", network, &format!("{flags} -n 2"));
    run("pt2pt/flow_control", network, &format!("{flags} -n 3 --mca unexpected_limit 1M"));
}

#[test]
fn programs_run_over_tcp() {
    run_all("tcp", TCP);
}

#[test]
fn survivors_recover_over_tcp() {
    run("fault/recovery", "tcp", &format!("{TCP} --with-ft ulfm -n 4"));
}

#[test]
fn an_interface_that_does_not_exist_is_named() {
    let script = super::Script::new("mpirun --mca btl tcp,self --mca btl_tcp_if_include nowhere0 -n 2 $RANK || exit 9");
    script.ends(9, &["no network interface that is up passes tcp_include"]);
}

#[cfg(feature = "fabric")]
#[test]
fn programs_run_over_libfabric() {
    run_all("ofi", "--mca transports ofi --mca ofi_provider tcp --mca ofi_domain lo");
}

#[cfg(feature = "cluster")]
mod cluster {
    use super::super::cluster::on_cluster;
    use rankwire_tests::{compile, scratch, source};

    fn built(test: &str, program: &str) -> String {
        let folder = scratch(&format!("network-{test}-{}", program.replace('/', "-")));
        compile(&source(&format!("programs/{program}.c")), &folder, &[]).display().to_string()
    }

    #[test]
    fn shared_memory_and_tcp_mix_over_either_protocol() {
        let [reductions, background] = ["collective/reductions", "threads/background"].map(|name| built("mix", name));
        let text = format!("mpirun --hostfile $HOSTFILE {reductions} && mpirun -H n1,n2,n1 {background}");
        on_cluster(&[], &text).prints("");
        on_cluster(&["--ipv6-only"], &text).prints("");
    }

    #[test]
    fn a_peer_that_cannot_be_reached_ends_the_job_with_what_was_tried() {
        let text = "mpirun -H n1,n2 --mca tcp_exclude eth0 --mca connect_timeout 1";
        let text = format!("{text} {}", built("unreachable", "pt2pt/sizes"));
        on_cluster(&[], &text).ends(1, &["cannot reach rank", "tried 10.66.0."]);
    }

    /// Only IPv6, which the ranks use, is cut, so the launcher notices nothing.
    #[test]
    fn a_cut_between_ranks_ends_the_job() {
        let text = format!(
            "mpirun -H n1,n2 --mca tcp_include fd00:77::/64 --mca host_timeout 3 {} & job=$!
            until [ -e talking ]; do sleep 0.05; done
            ip -netns n2 address del fd00:77::2/64 dev eth0; wait $job",
            compile(&source("launch/chatter.c"), &scratch("network-cut"), &[]).display()
        );
        on_cluster(&[], &text).ends(1, &["cannot reach rank", "no answer for 3 s"]);
    }
}
