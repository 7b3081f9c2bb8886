//! Compiles and runs programs with an installed Rankwire, as a user would.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use rankwire_generator::Flavor;

/// A file of this package.
pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn target_directory() -> PathBuf {
    let test = env::current_exe().expect("the test's path");
    test.ancestors().nth(3).expect("a test is in target/<profile>/deps").to_owned()
}

/// The tree under test: `RANKWIRE_TEST_PREFIX`, or else one that is installed now.
pub fn prefix() -> &'static Path {
    static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| match env::var_os("RANKWIRE_TEST_PREFIX") {
        Some(prefix) => fs::canonicalize(prefix).expect("RANKWIRE_TEST_PREFIX is a directory"),
        None => {
            let prefix = target_directory().join("test-prefix");
            succeed(Command::new(env!("CARGO")).args(["xtask", "install", "--profile=quick", "--prefix"]).arg(&prefix));
            prefix
        }
    });
    &PREFIX
}

pub fn library(flavor: Flavor) -> PathBuf {
    prefix().join(flavor.directory()).join(flavor.soname())
}

/// The symbols that a library defines, with the sizes of those that are data.
pub fn exports(library: &Path) -> BTreeMap<String, Option<u64>> {
    let listing =
        succeed(Command::new("nm").args(["--dynamic", "--defined-only", "--portability", "--radix=d"]).arg(library));
    let parse = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let size = fields.get(3).filter(|_| !matches!(fields[1], "T" | "W")).and_then(|size| size.parse().ok());
        (fields[0].to_owned(), size)
    };
    listing.lines().map(parse).collect()
}

/// Another MPI, under `RANKWIRE_TEST_PEERS` or else `target/peers`.
pub fn peer(name: &str) -> PathBuf {
    let peers = env::var_os("RANKWIRE_TEST_PEERS").map_or_else(|| target_directory().join("peers"), PathBuf::from);
    assert!(peers.join(name).is_dir(), "{name} is not in {}: .ci/run shows how to install it", peers.display());
    peers.join(name)
}

/// An empty directory for one test. It is kept afterwards, for a look at a failure.
pub fn scratch(name: &str) -> PathBuf {
    let directory = target_directory().join("test-scratch").join(name);
    if directory.exists() {
        fs::remove_dir_all(&directory).expect("the last run's directory can be removed");
    }
    fs::create_dir_all(&directory).expect("the build directory is writable");
    directory
}

/// A command that is ended if it hangs.
pub fn limited(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=5", "120"]).arg(program).stdin(Stdio::null());
    // Cargo's library path is not a user's.
    command.env_remove("LD_LIBRARY_PATH").env("XDG_CACHE_HOME", target_directory().join("test-cache"));
    command
}

/// A command of the installed tree, such as `mpirun`.
pub fn tool(name: &str) -> Command {
    limited(prefix().join("bin").join(name))
}

pub fn output(command: &mut Command) -> Output {
    command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"))
}

/// The command and all that came of it, for the message of a failed assertion.
pub fn report(command: &Command, output: &Output) -> String {
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    format!("{command:?}\nended with {}\n{out}{err}", output.status)
}

/// Gives the standard output of a command that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = output(command);
    assert!(output.status.success(), "{}", report(command, &output));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Builds a program in a directory with the wrapper for its language, and gives its path.
#[track_caller]
pub fn compile(program: &Path, directory: &Path, flags: &[&str]) -> PathBuf {
    let wrapper = match program.extension().and_then(OsStr::to_str) {
        Some("c") => "mpicc",
        Some("cpp") => "mpicxx",
        _ => "mpifort",
    };
    compile_with(tool(wrapper), program, directory, flags)
}

#[track_caller]
pub fn compile_with(mut compiler: Command, program: &Path, directory: &Path, flags: &[&str]) -> PathBuf {
    let executable = directory.join(program.file_stem().expect("a file name"));
    compiler.current_dir(directory).args(["-g", "-pthread", "-I"]).arg(source("programs"));
    if program.extension().is_some_and(|extension| extension == "c") {
        compiler.args(["-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types"]);
    }
    succeed(compiler.arg(program).arg("-o").arg(&executable).args(flags).arg("-lm"));
    executable
}
