//! `cargo xtask`: builds, installs and tests Rankwire.

mod install;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use rankwire_generator::Flavor;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
usage: cargo xtask install --prefix DIR [--profile release|quick|dev] [--abi standard|mpich|openmpi]...
       cargo xtask test [ARGUMENTS OF cargo test]
       cargo xtask cluster [--hosts N] [--ipv6-only] [--slurm] [-- COMMAND...]

install  builds Rankwire and writes a tree that can be moved; by default in release mode, with all ABIs
test     installs a quick build under target/ and runs all tests against it
cluster  makes hosts out of network namespaces, runs a command or a shell on the first, and removes them (as root)";

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let result = match arguments.next().as_deref() {
        Some("install") => install::Options::parse(arguments).and_then(|options| install::install(&options)),
        Some("test") => test(arguments),
        Some("cluster") => run(Command::new(workspace().join("tests/cluster/run")).args(arguments)),
        Some("help" | "--help" | "-h") => {
            println!("{USAGE}");
            Ok(())
        }
        _ => Err(USAGE.into()),
    };
    result.map_or_else(
        |error| {
            eprintln!("xtask: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn test(arguments: impl Iterator<Item = String>) -> Result {
    let prefix = target_directory().join("test-prefix");
    install::install(&install::Options { prefix: prefix.clone(), profile: "quick".into(), abis: Flavor::ALL.into() })?;
    run(cargo().args(["test", "--workspace", "--no-fail-fast"]).args(arguments).env("RANKWIRE_TEST_PREFIX", prefix))
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate is in crates/")
}

fn target_directory() -> PathBuf {
    let chosen = std::env::var_os("CARGO_TARGET_DIR").and_then(|directory| std::path::absolute(directory).ok());
    chosen.unwrap_or_else(|| workspace().join("target"))
}

fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(workspace()).env("CARGO_TARGET_DIR", target_directory());
    cargo
}

fn run(command: &mut Command) -> Result {
    let program = command.get_program().display().to_string();
    let status = command.status().map_err(|error| format!("{program}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{program} failed ({status})").into()) }
}
