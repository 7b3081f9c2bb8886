//! The info object.

use std::ffi::OsString;
use std::sync::LazyLock;

use crate::prelude::*;

impl Object for Info {
    object!(Info);

    fn predefined(handle: Handle) -> Result<Option<&'static Arc<Self>>> {
        static ENVIRONMENT: LazyLock<Arc<Info>> = LazyLock::new(|| environment(std::env::args_os().collect()));
        Ok((handle == handles::INFO_ENV).then(|| &*ENVIRONMENT))
    }

    /// No call gives `MPI_INFO_ENV` back.
    fn predefined_handle(_: &Arc<Self>) -> Option<Handle> {
        None
    }
}

/// Describes how the process was started.
fn environment(command: Vec<OsString>) -> Arc<Info> {
    let info = Info::new();
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
    if let Some((program, arguments)) = words.split_first() {
        info.set("command", program);
        if !arguments.is_empty() {
            info.set("argv", arguments.join(" "));
        }
    }
    if let Ok(directory) = std::env::current_dir() {
        info.set("wdir", directory.display());
    }
    // From the launcher, so that the answer is the same before MPI is initialised.
    if let Some(size) = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"].into_iter().find_map(|name| std::env::var(name).ok()) {
        info.set("maxprocs", size);
    }
    info.set("host", rankwire_os::host::name());
    info.set("arch", std::env::consts::ARCH);
    Arc::new(info)
}

fn check_key(key: &str) -> Result<()> {
    let longest = constants::MAX_INFO_KEY as usize;
    ensure!(!key.is_empty(), InfoKey, "the key is empty");
    ensure!(key.len() < longest, InfoKey, "a key of {} characters is longer than MPI_MAX_INFO_KEY allows", key.len());
    Ok(())
}

fn find(info: &Info, key: &str) -> Result<Option<String>> {
    check_key(key)?;
    Ok(info.get(key))
}

pub fn info_create() -> Arc<Info> {
    Arc::default()
}

pub fn info_create_env(argc: usize, argv: Strings) -> Result<Arc<Info>> {
    Ok(environment(if argc == 0 { std::env::args_os().collect() } else { argv.take(argc)? }))
}

pub fn info_dup(info: &Info) -> Arc<Info> {
    Arc::new(info.clone())
}

pub fn info_free(info: Owned<Info>) -> Result<()> {
    info.free()
}

pub fn info_set(info: &Info, key: String, value: String) -> Result<()> {
    check_key(&key)?;
    let fits = value.len() <= constants::MAX_INFO_VAL as usize;
    ensure!(fits, InfoValue, "a value of {} characters is longer than MPI_MAX_INFO_VAL allows", value.len());
    info.set(&key, value);
    Ok(())
}

pub fn info_delete(info: &Info, key: String) -> Result<()> {
    check_key(&key)?;
    info.delete(&key)
}

pub fn info_get_string(info: &Info, key: String, buflen: InOut<usize>, value: TextOut) -> Result<bool> {
    find(info, &key)?.map_or(Ok(false), |text| value.set_sized(&text, buflen).map(|()| true))
}

pub fn info_get(info: &Info, key: String, valuelen: usize, value: TextOut) -> Result<bool> {
    find(info, &key)?.map_or(Ok(false), |text| value.set_at_most(&text, valuelen).map(|_| true))
}

pub fn info_get_valuelen(info: &Info, key: String, valuelen: Out<usize>) -> Result<bool> {
    find(info, &key)?.map_or(Ok(false), |text| valuelen.set(text.len()).map(|()| true))
}

pub fn info_get_nkeys(info: &Info) -> usize {
    info.len()
}

pub fn info_get_nthkey(info: &Info, n: usize, key: TextOut) -> Result<()> {
    key.set(&info.nth_key(n)?).map(drop)
}
