//! Makes programs that were built for another MPI load this installation's libraries.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rankwire_job::{Context, Result};

/// Names the libraries that glibc's loader consults. Ours is `rankwire-redirect`.
pub const VARIABLE: &str = "LD_AUDIT";
const REDIRECT: &str = "lib/rankwire/redirect.so";

/// The variable's new value: other tools' libraries stay, and another installation's goes.
///
/// Ours is left out if it is not `wanted`, is not installed, or has a colon in its path, which the list cannot hold.
pub fn auditors(old: Option<&OsStr>, wanted: bool) -> Option<OsString> {
    let is_usable = |path: &PathBuf| wanted && path.is_file() && !path.as_os_str().as_bytes().contains(&b':');
    let own = crate::prefix().ok().map(|prefix| prefix.join(REDIRECT)).filter(is_usable);
    let others =
        old.into_iter().flat_map(env::split_paths).filter(|path| !path.ends_with(REDIRECT) && path != OsStr::new(""));
    env::join_paths(own.into_iter().chain(others)).ok().filter(|list| !list.is_empty())
}

/// `rankwire env`: shell commands that do for `srun` and for programs run alone what `mpirun` does for its ranks.
pub fn print_exports() -> Result<u8> {
    let list = auditors(env::var_os(VARIABLE).as_deref(), true)
        .context(format_args!("{REDIRECT} is missing, or its path has a colon"))?;
    let quoted = shlex::bytes::try_quote(list.as_bytes()).context(VARIABLE)?;
    crate::print([b"export ", VARIABLE.as_bytes(), b"=", &quoted, b"\n"].concat())
}
