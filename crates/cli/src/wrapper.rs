//! The compiler wrappers: they add MPI's flags to a compiler's command line, or tell a build system what those are.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use rankwire_job::control::VERSION;
use rankwire_job::{Context, Result, fail};

use crate::{fortran, print};

pub struct Language {
    name: &'static str,
    wrappers: &'static [&'static str],
    compiler: &'static str,
    /// `RANKWIRE_`, `OMPI_` or `MPICH_` and this name another compiler. So does `-cc=` and the like.
    variable: &'static str,
    libraries: &'static [&'static str],
}

const LANGUAGES: &[Language] = &[
    Language { name: "C", wrappers: &["mpicc", "mpicc_abi"], compiler: "cc", variable: "CC", libraries: &["mpi_abi"] },
    Language {
        name: "C++",
        wrappers: &["mpicxx", "mpic++", "mpiCC", "mpicxx_abi"],
        compiler: "c++",
        variable: "CXX",
        libraries: &["mpi_abi"],
    },
    Language {
        name: "Fortran",
        wrappers: &["mpifort", "mpif90", "mpif77"],
        compiler: "gfortran",
        variable: "FC",
        libraries: &[fortran::LIBRARY, "mpi_abi"],
    },
];

/// With any of these the compiler does not link.
const NO_LINK: &[&str] = &["-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"];

impl Language {
    pub fn of(wrapper: &str) -> Option<&'static Self> {
        LANGUAGES.iter().find(|language| language.wrappers.contains(&wrapper))
    }

    /// The compiler's command, which may have several words, as in `ccache gcc`.
    fn compiler(&self, chosen: Option<&str>) -> Result<Vec<OsString>> {
        let from = |family| env::var(format!("{family}_{}", self.variable)).ok().filter(|text| !text.trim().is_empty());
        let text = chosen.map(String::from).or_else(|| ["RANKWIRE", "OMPI", "MPICH"].into_iter().find_map(from));
        let text = text.unwrap_or(self.compiler.into());
        let words = if Path::new(&text).is_file() { Some(vec![text.clone()]) } else { shlex::split(&text) };
        let words = words.filter(|words| !words.is_empty()).context(format_args!("\"{text}\" is not a command"))?;
        if words.iter().any(|word| Self::of(word.rsplit('/').next().unwrap_or(word)).is_some()) {
            fail!("the compiler is set to \"{text}\", which is itself a wrapper");
        }
        Ok(words.into_iter().map(OsString::from).collect())
    }
}

/// What a build system asks for.
#[derive(Clone, Copy, PartialEq)]
enum Query {
    Command,
    CompileCommand,
    CompileFlags,
    LinkFlags,
    IncludeFolders,
    LibraryFolders,
    Libraries,
    Compiler,
    Version,
}

impl Query {
    /// Open MPI's and MPICH's spellings.
    fn parse(word: &str) -> Result<Option<Self>> {
        let Some(name) = word.strip_prefix("--").or(word.strip_prefix('-')) else { return Ok(None) };
        Ok(Some(match name.replace('_', "-").as_str() {
            "show" | "showme" | "link-info" => Self::Command,
            "compile-info" => Self::CompileCommand,
            "showme:compile" | "show-compile-info" => Self::CompileFlags,
            "showme:link" | "show-link-info" => Self::LinkFlags,
            "showme:incdirs" => Self::IncludeFolders,
            "showme:libdirs" => Self::LibraryFolders,
            "showme:libs" => Self::Libraries,
            "showme:command" => Self::Compiler,
            "showme:version" => Self::Version,
            _ if name.starts_with("showme:") => {
                fail!("{word}: after --showme: comes compile, link, incdirs, libdirs, libs, command or version")
            }
            _ => return Ok(None),
        }))
    }
}

pub fn run(name: &str, language: &Language, arguments: &[OsString]) -> Result<u8> {
    let compiler_option = format!("-{}=", language.variable.to_ascii_lowercase());
    let (mut query, mut chosen, mut passed) = (None, None, Vec::new());
    for argument in arguments {
        let word = argument.to_str().unwrap_or_default();
        match (Query::parse(word)?, word.strip_prefix(&compiler_option)) {
            (Some(asked), _) => query = Some(asked),
            (_, Some(compiler)) => chosen = Some(compiler),
            // MPICH's way to ask for the standard ABI, which is the only one that we compile for.
            _ if word == "-mpi-abi" || word == "-mpi_abi" => {}
            _ => passed.push(argument.clone()),
        }
    }

    let compiler = language.compiler(chosen)?;
    let prefix = crate::prefix()?;
    // Without an input, as in `mpicc -v`, a library would make the compiler try to link.
    let has_input = passed.iter().any(|word| !matches!(word.as_bytes(), [b'-', second, ..] if *second != b'l'))
        || passed.iter().any(|word| word.as_bytes().starts_with(b"-Wl,"));
    let lib = prefix.join("lib");
    let (mut includes, mut folders, mut flags) = (vec![prefix.join("include")], vec![lib.clone()], Vec::new());
    if language.name == "Fortran" && query.map_or(has_input, |query| !matches!(query, Query::Version | Query::Compiler))
    {
        let modules = fortran::modules(&compiler, &prefix)?;
        includes.push(modules.folder.clone());
        folders.push(modules.folder);
        flags = modules.flags;
    }
    let compile: Vec<_> = includes.iter().map(|folder| joined("-I", folder)).chain(flags).collect();
    let mut link: Vec<_> = folders.iter().map(|folder| joined("-L", folder)).collect();
    if lib.as_os_str().as_bytes().contains(&b',') {
        link.extend(["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), lib.clone().into()]);
    } else {
        link.push(joined("-Wl,-rpath,", &lib));
    }
    link.extend(language.libraries.iter().map(|library| joined("-l", library)));

    let stops_early = passed.iter().any(|word| NO_LINK.iter().any(|flag| word == flag));
    let links = !stops_early && (has_input || query == Some(Query::Command));
    let command = |links: bool| [&compiler[..], &passed, &compile, if links { &link } else { &[] }].concat();
    let version = format!("{name}: Rankwire {VERSION} (Language: {})\n", language.name);

    let Some(query) = query else {
        if passed == ["-v"] {
            print(version)?;
        }
        let words = command(links);
        let error = rankwire_os::process::become_command(Command::new(&words[0]).args(&words[1..]));
        fail!("cannot run {}: {error}; RANKWIRE_{} names another compiler", words[0].display(), language.variable);
    };
    let words = match query {
        Query::Version => return print(version),
        Query::Command => command(links),
        Query::CompileCommand => command(false),
        Query::CompileFlags => compile,
        Query::LinkFlags => link,
        Query::IncludeFolders => includes.into_iter().map(OsString::from).collect(),
        Query::LibraryFolders => folders.into_iter().map(OsString::from).collect(),
        Query::Libraries => language.libraries.iter().map(OsString::from).collect(),
        Query::Compiler => compiler,
    };
    print([words.iter().map(|word| quoted(word.as_bytes())).collect::<Vec<_>>().join(&b' '), vec![b'\n']].concat())
}

fn joined(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    [flag.as_ref(), value.as_ref()].into_iter().collect()
}

/// Quotes a word for a shell in the one form that CMake also reads: double quotes that begin after the flag.
fn quoted(word: &[u8]) -> Vec<u8> {
    if !word.is_empty() && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+,-./:=@_%".contains(byte)) {
        return word.to_vec();
    }
    let flag = ["-I", "-L", "-Wl,"].into_iter().find(|flag| word.starts_with(flag.as_bytes())).unwrap_or_default();
    let mut text = [flag.as_bytes(), b"\""].concat();
    for &byte in &word[flag.len()..] {
        if b"\"$\\`".contains(&byte) {
            text.push(b'\\');
        }
        text.push(byte);
    }
    text.push(b'"');
    text
}
