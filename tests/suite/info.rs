//! `rankwire info` and `ompi_info`.

use rankwire_tests::{output, prefix, succeed, tool};

#[test]
fn info_shows_the_installation_and_what_differs_from_the_defaults() {
    let text = succeed(tool("rankwire").arg("info").env("RANKWIRE_KILL_DELAY", "7"));
    let row = |name: &str| text.lines().find_map(|line| line.trim_start().strip_prefix(name)).map(str::trim);
    assert_eq!(row("prefix"), prefix().to_str());
    assert_eq!(row("kill_delay"), Some("7 (by default 1)"));
    assert_eq!(row("fault_tolerance"), Some("no"));
    assert!(row("cores").is_some_and(|count| count.parse::<u32>().is_ok()), "{text}");
}

#[test]
fn info_explains_a_setting_by_any_of_its_names() {
    assert!(succeed(tool("rankwire").args(["info", "mpi_ft_enable"])).starts_with("fault_tolerance = no\n"));
    let refusal = output(tool("rankwire").args(["info", "nonsense"]));
    assert!(!refusal.status.success());
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("there is no setting nonsense"));
}

/// The expected lines have the form that Open MPI 5.0.11 prints.
#[test]
fn ompi_info_answers_what_scripts_ask() {
    let ask = |words: &str| succeed(tool("ompi_info").args(words.split(' ')).env("RANKWIRE_TCP_INCLUDE", "eth7"));
    let libraries = prefix().join("lib");
    assert!(ask("--version").starts_with("Open MPI v5.0."));
    assert_eq!(ask("--path libdir"), format!("                  Libdir: {}\n", libraries.display()));
    assert_eq!(ask("--path libdir --parsable"), format!("path:libdir:{}\n", libraries.display()));
    assert!(ask("--parsable").contains("\nompi:version:full:5.0."));
    assert!(ask("--parsable --all").contains("\nmca:mpi:base:param:mpi_built_with_cuda_support:value:false\n"));
    assert!(
        ask("--param btl tcp --level 9")
            .contains("MCA btl tcp: parameter \"btl_tcp_if_include\" (current value: \"eth7\"")
    );
}
