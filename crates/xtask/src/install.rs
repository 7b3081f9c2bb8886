//! Builds Rankwire and lays out the installed tree. Nothing in the tree records where it is.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rankwire_generator::{Flavor, fortran, header};

use crate::{Result, cargo, run, target_directory};

/// The names under which the one binary acts as a launcher or a compiler.
const COMMANDS: &[&str] = &[
    "mpirun",
    "mpiexec",
    "mpicc",
    "mpicxx",
    "mpic++",
    "mpiCC",
    "mpicc_abi",
    "mpicxx_abi",
    "mpifort",
    "mpif90",
    "mpif77",
    "ompi_info",
];

pub struct Options {
    pub prefix: PathBuf,
    pub profile: String,
    pub abis: Vec<Flavor>,
}

impl Options {
    pub fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Self> {
        let (mut prefix, mut profile, mut abis) = (None, "release".to_owned(), Vec::new());
        while let Some(argument) = arguments.next() {
            let (option, attached) =
                argument.split_once('=').map_or((&*argument, None), |(a, b)| (a, Some(b.to_owned())));
            let value = || attached.or_else(|| arguments.next()).ok_or(format!("{option} needs a value"));
            match option {
                "--prefix" => prefix = Some(value()?.into()),
                "--profile" => profile = value()?,
                "--abi" => {
                    let name = value()?;
                    let abi = Flavor::ALL.into_iter().find(|abi| abi.name() == name);
                    abis.push(abi.ok_or(format!("there is no ABI \"{name}\": choose standard, mpich or openmpi"))?);
                }
                _ => return Err(format!("unknown option {option}; see `cargo xtask help`").into()),
            }
        }
        let prefix = prefix.ok_or("install needs --prefix DIR")?;
        Ok(Self { prefix, profile, abis: if abis.is_empty() { Flavor::ALL.into() } else { abis } })
    }
}

/// The other names by which programs ask for an ABI's library or its companions.
fn other_names(abi: Flavor) -> &'static [&'static str] {
    match abi {
        Flavor::Standard => &["libmpi_abi.so"],
        Flavor::Mpich => {
            &["libmpich.so.12", "libmpifort.so.12", "libmpichfort.so.12", "libmpicxx.so.12", "libmpichcxx.so.12"]
        }
        Flavor::OpenMpi => {
            &["libmpi_mpifh.so.40", "libmpi_usempi_ignore_tkr.so.40", "libmpi_usempif08.so.40", "libmpi_cxx.so.40"]
        }
    }
}

pub fn install(options: &Options) -> Result {
    let tree = Tree(&options.prefix);
    // First, so that a prefix that cannot be written is reported before the build.
    tree.write("include/mpi.h", &header::mpi_h())?;
    tree.write("include/mpi-ext.h", &header::mpi_ext_h())?;
    tree.write("include/mpif.h", &fortran::modules::mpif_h())?;
    for (name, source) in fortran::modules::sources() {
        tree.write(&format!("include/{name}"), &source)?;
    }

    let libraries = options.abis.iter().map(|abi| format!("--package=rankwire-lib-{}", abi.name()));
    run(cargo().args(["build", "--profile", &options.profile, "--package=rankwire-cli"]).args(libraries))?;
    // It is loaded into every process of a job, so it goes without the standard library, and cannot unwind.
    run(cargo().args(["build", "--profile=freestanding", "--package=rankwire-redirect"]))?;
    tree.copy("lib/rankwire/redirect.so", &target_directory().join("freestanding/librankwire_redirect.so"))?;
    let built = target_directory().join(if options.profile == "dev" { "debug" } else { &options.profile });

    tree.copy("bin/rankwire", &built.join("rankwire"))?;
    for command in COMMANDS {
        tree.link(&format!("bin/{command}"), "rankwire")?;
    }
    for &abi in &options.abis {
        let directory = abi.directory();
        tree.copy(&format!("{directory}/{}", abi.soname()), &built.join(format!("librankwire_lib_{}.so", abi.name())))?;
        for name in other_names(abi) {
            tree.link(&format!("{directory}/{name}"), abi.soname())?;
        }
    }
    for name in ["rankwire", "mpi", "mpi-c", "mpi-cxx"] {
        tree.write(&format!("lib/pkgconfig/{name}.pc"), &pkg_config(name))?;
    }
    println!("Installed. Add {} to PATH.", std::path::absolute(options.prefix.join("bin"))?.display());
    Ok(())
}

fn pkg_config(name: &str) -> String {
    format!(
        "prefix=${{pcfiledir}}/../..\nincludedir=${{prefix}}/include\nlibdir=${{prefix}}/lib\n\n\
         Name: {name}\nDescription: Rankwire, an implementation of MPI 5.0\nVersion: {}\n\
         Cflags: -I${{includedir}}\nLibs: -L${{libdir}} -Wl,-rpath,${{libdir}} -lmpi_abi\n",
        env!("CARGO_PKG_VERSION")
    )
}

struct Tree<'a>(&'a Path);

impl Tree<'_> {
    /// Puts a new file in place by renaming it, so that running programs keep the old one.
    fn replace(&self, name: &str, make: impl FnOnce(&Path) -> io::Result<()>) -> Result {
        let (path, draft) = (self.0.join(name), self.0.join(format!("{name}.new")));
        let replace = || {
            fs::create_dir_all(path.parent().unwrap_or(self.0))?;
            // One may be left from an interrupted run.
            _ = fs::remove_file(&draft);
            make(&draft)?;
            fs::rename(&draft, &path)
        };
        replace().map_err(|error| format!("{}: {error}", path.display()).into())
    }

    /// Leaves an unchanged file alone, so that what depends on it is not rebuilt.
    fn write(&self, name: &str, text: &str) -> Result {
        if fs::read_to_string(self.0.join(name)).is_ok_and(|old| old == text) {
            return Ok(());
        }
        self.replace(name, |draft| fs::write(draft, text))
    }

    fn copy(&self, name: &str, source: &Path) -> Result {
        self.replace(name, |draft| fs::copy(source, draft).map(drop))
    }

    fn link(&self, name: &str, target: &str) -> Result {
        self.replace(name, |draft| symlink(target, draft))
    }
}
