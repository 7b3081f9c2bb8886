//! The one registry of settings, for launcher and library alike.
//!
//! A value comes from the first of these that has one: [`Entry::set`] (the command line, MPI_T), the `RANKWIRE_`
//! variable, another launcher's variable, the settings files, the default.

mod table;
mod transports;
mod value;

use std::collections::BTreeMap;
use std::env;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::{OnceLock, RwLock};

pub use table::*;
pub use transports::Transports;
pub use value::{Handler, Value};

use crate::{Context, Result, control, text};

/// Names the only settings file to read.
pub const FILE_VARIABLE: &str = "RANKWIRE_SETTINGS";

/// The text of each setting that is not at its default, by variable. All of it has been checked.
static CHOSEN: RwLock<BTreeMap<&str, String>> = RwLock::new(BTreeMap::new());

pub struct Setting<T> {
    pub entry: Entry,
    value: PhantomData<fn() -> T>,
}

impl<T: Value> Setting<T> {
    const fn new(
        variable: &'static str,
        default: &'static str,
        aliases: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        let check = |text: &str| T::parse(text).map(drop);
        Self { entry: Entry { variable, default, aliases, kind: T::KIND, help, check }, value: PhantomData }
    }

    /// Takes a lock and parses text, so keep the value if it is needed often.
    pub fn get(&self) -> T {
        T::parse(&self.entry.text()).expect("values are checked when they are set")
    }
}

/// A setting of any type.
pub struct Entry {
    pub variable: &'static str,
    pub default: &'static str,
    pub aliases: &'static [&'static str],
    pub kind: &'static str,
    help: &'static str,
    check: fn(&str) -> Result<()>,
}

impl Entry {
    pub fn name(&self) -> String {
        self.variable.trim_start_matches("RANKWIRE_").to_ascii_lowercase()
    }

    pub fn help(&self) -> &'static str {
        self.help.trim_start()
    }

    /// The present value.
    pub fn text(&self) -> String {
        // Whoever joins or launches a job has reported a failure to load.
        let _ = load();
        CHOSEN.read().unwrap().get(self.variable).map_or(self.default, String::as_str).into()
    }

    pub fn set(&self, text: &str) -> Result<()> {
        load()?;
        self.store(text)
    }

    fn store(&self, text: &str) -> Result<()> {
        (self.check)(text.trim())?;
        CHOSEN.write().unwrap().insert(self.variable, text.trim().into());
        Ok(())
    }

    /// The variables that can set it, the strongest first.
    fn variables(&self) -> impl Iterator<Item = String> {
        let others = self.aliases.iter().flat_map(|&alias| match alias.starts_with(char::is_uppercase) {
            true => vec![alias.into()],
            false => vec![format!("OMPI_MCA_{alias}"), format!("PRTE_MCA_{alias}")],
        });
        std::iter::once(self.variable.into()).chain(others)
    }
}

/// The setting with this name, variable or alias, in any case.
pub fn find(key: &str) -> Option<&'static Entry> {
    let is_key = |name: &str| name.eq_ignore_ascii_case(key);
    let named =
        |entry: &&Entry| is_key(&entry.name()) || is_key(entry.variable) || entry.aliases.iter().any(|a| is_key(a));
    ALL.iter().copied().find(named)
}

/// The variables that hand the present settings to another process.
pub fn exported() -> Vec<(&'static str, String)> {
    CHOSEN.read().unwrap().iter().map(|(&variable, text)| (variable, text.clone())).collect()
}

/// Reads the settings files and the environment, the first time that it is called.
pub fn load() -> Result<()> {
    static OUTCOME: OnceLock<Result<()>> = OnceLock::new();
    OUTCOME.get_or_init(load_files_and_environment).clone()
}

fn load_files_and_environment() -> Result<()> {
    // `mpirun` passes on what the files say, which spares the file server a visit from every rank.
    if env::var_os(control::VARIABLE).is_none() {
        load_files()?;
    }
    for entry in ALL {
        let given = |variable: String| Some((env::var(&variable).ok().filter(|text| !text.is_empty())?, variable));
        if let Some((text, variable)) = entry.variables().find_map(given) {
            entry.store(&text).context(variable)?;
        }
    }
    Ok(())
}

/// A later file overrides an earlier one.
fn load_files() -> Result<()> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let own = |path: &Path| {
        for_each_in_file(path, |key, text| {
            find(key).context(format_args!("there is no setting \"{key}\""))?.store(text).context(key)
        })
    };
    if let Some(path) = variable(FILE_VARIABLE) {
        return own(&path);
    }
    let existing = |folder: Option<PathBuf>, name| Some(folder?.join(name)).filter(|path| path.exists());
    let in_folder = |folder| existing(folder, "rankwire/settings.conf").map_or(Ok(()), |path| own(&path));
    in_folder(Some("/etc".into()))?;
    if let Some(path) = existing(variable("HOME"), ".openmpi/mca-params.conf") {
        for_each_in_file(&path, |key, text| find(key).map_or(Ok(()), |entry| entry.store(text).context(key)))?;
    }
    in_folder(variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config"))))
}

/// Calls `set` with the key and the value of each `key = value` line.
pub fn for_each_in_file(path: &Path, mut set: impl FnMut(&str, &str) -> Result<()>) -> Result<()> {
    text::for_each_line(path, &text::read(path)?, |line| {
        let (key, value) = line.split_once('=').context(format_args!("\"{line}\" is not of the form name = value"))?;
        let value = value.trim();
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        set(key.trim(), unquoted.unwrap_or(value))
    })
}
