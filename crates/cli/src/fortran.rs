//! Compiles the Fortran modules for the user's compiler, once. A module file suits only the compiler that wrote it.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use rankwire_job::{Context, Result, fail};

/// The archive of the modules' own few procedures.
pub const LIBRARY: &str = "mpi_modules";

pub struct Modules {
    /// Holds the module files and the archive.
    pub folder: PathBuf,
    /// What the compiler needs besides.
    pub flags: Vec<OsString>,
}

pub fn modules(compiler: &[OsString], prefix: &Path) -> Result<Modules> {
    let version = output(command(compiler).arg("--version").env("LC_ALL", "C"))?;
    let banner = String::from_utf8_lossy(&version.stdout);
    let gnu = banner.starts_with("GNU Fortran").then(|| output(command(compiler).arg("-dumpversion"))).transpose()?;
    let gnu: Option<u32> =
        gnu.and_then(|dump| String::from_utf8_lossy(&dump.stdout).trim().split('.').next()?.parse().ok());
    // The library reads the array descriptors of these two.
    let has_sections = gnu.is_some_and(|major| major >= 8) || banner.contains("flang");
    let names = ["mpi_base", "mpi", if has_sections { "mpi_f08" } else { "mpi_f08_by_address" }];
    let sources = names.map(|name| prefix.join(format!("include/{name}.f90")));

    let mut key = DefaultHasher::new();
    (compiler, &banner).hash(&mut key);
    for source in &sources {
        fs::read(source).context(source.display())?.hash(&mut key);
    }
    let cache = cache(prefix)?;
    let folder = cache.join(format!("{:016x}", key.finish()));
    if !folder.is_dir() {
        // Of the compilers of a parallel build, one does the work. Not every file system has locks.
        let lock = File::create(cache.join("lock")).context(cache.display())?;
        let _ = lock.lock();
        if !folder.is_dir() {
            build(compiler, &sources, &folder)?;
        }
    }
    // With mpif.h, buffers of different types are passed to one procedure, which gfortran refuses since version 10.
    let flags = gnu.filter(|&major| major >= 10).map(|_| "-fallow-argument-mismatch".into());
    Ok(Modules { folder, flags: flags.into_iter().collect() })
}

/// The user's cache, or for one who has none, the installation.
fn cache(prefix: &Path) -> Result<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let places =
        [absolute("XDG_CACHE_HOME"), absolute("HOME").map(|home| home.join(".cache")), Some(prefix.join("lib"))];
    let mut folders = places.into_iter().flatten().map(|place| place.join("rankwire/fortran"));
    let usable = folders.find(|folder| fs::create_dir_all(folder).is_ok());
    usable.context("there is nowhere to keep the Fortran modules; set XDG_CACHE_HOME to a folder that can be written")
}

/// The folder appears only when it is complete.
fn build(compiler: &[OsString], sources: &[PathBuf], folder: &Path) -> Result<()> {
    let draft = folder.with_extension(std::process::id().to_string());
    fs::create_dir_all(&draft).context(draft.display())?;
    let compile =
        |source: &PathBuf| succeed(command(compiler).args(["-c", "-fPIC", "-O"]).arg(source).current_dir(&draft));
    let objects = sources.iter().filter_map(|source| Some(Path::new(source.file_name()?).with_extension("o")));
    let built = sources.iter().try_for_each(compile).and_then(|()| {
        succeed(Command::new("ar").args(["rcs", &format!("lib{LIBRARY}.a")]).args(objects).current_dir(&draft))?;
        match fs::rename(&draft, folder) {
            Err(_) if folder.is_dir() => Ok(()),
            renamed => renamed.context(folder.display()),
        }
    });
    // It is still there after a failure, or if another process was first.
    let _ = fs::remove_dir_all(&draft);
    built
}

fn command(words: &[OsString]) -> Command {
    let program = Path::new(&words[0]);
    // A relative path must hold in the folder where the modules are built.
    let absolute = std::path::absolute(program).ok().filter(|_| program.components().count() > 1);
    let mut command = Command::new(absolute.as_deref().unwrap_or(program));
    command.args(&words[1..]);
    command
}

fn output(command: &mut Command) -> Result<Output> {
    match command.stdin(Stdio::null()).output() {
        Ok(output) => Ok(output),
        Err(error) => {
            fail!("cannot run {}: {error}; RANKWIRE_FC names another compiler", command.get_program().display())
        }
    }
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = output(command)?;
    if !output.status.success() {
        fail!("cannot build the Fortran modules: {command:?} says:\n{}", String::from_utf8_lossy(&output.stderr));
    }
    Ok(())
}
