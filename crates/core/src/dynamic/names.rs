//! Publishing ports under names: with the launcher, or as files in a folder that separate jobs share.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rankwire_job::service::Service;
use rankwire_job::settings;

use crate::{Result, ensure, error, runtime};

pub fn publish(service: &str, port: &str) -> Result<()> {
    let outcome = match file_of(service)? {
        Some(file) => create(&file, port).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => format!("it is published already, in {}", file.display()),
            _ => format!("{}: {error}", file.display()),
        }),
        None => ask(Service::Publish { service: service.into(), port: port.into() }).map(drop),
    };
    outcome.map_err(|cause| error!(Service, "cannot publish \"{service}\": {cause}"))
}

pub fn unpublish(service: &str, port: &str) -> Result<()> {
    let outcome = match file_of(service)? {
        Some(file) => read(&file).and_then(|published| match published == port {
            true => fs::remove_file(&file).map_err(|error| format!("{}: {error}", file.display())),
            false => Err("it is published for another port".into()),
        }),
        None => ask(Service::Unpublish { service: service.into(), port: port.into() }).map(drop),
    };
    outcome.map_err(|cause| error!(Service, "cannot unpublish \"{service}\": {cause}"))
}

pub fn look_up(service: &str) -> Result<String> {
    let outcome =
        file_of(service)?.map_or_else(|| ask(Service::LookUp { service: service.into() }), |file| read(&file));
    outcome.map_err(|cause| error!(Name, "cannot find \"{service}\": {cause}"))
}

fn ask(request: Service) -> Result<String, String> {
    runtime::job().request(request).map_err(|error| error.0)
}

/// The file for a name, if names are kept in files. Bytes that could mean something in a path are escaped.
fn file_of(service: &str) -> Result<Option<PathBuf>> {
    runtime::require_running()?;
    ensure!(!service.is_empty(), Arg, "the service's name is empty");
    let escape = |byte: u8| match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'_' => char::from(byte).to_string(),
        _ => format!("%{byte:02x}"),
    };
    Ok(settings::NAME_FOLDER
        .get()
        .map(|folder| Path::new(&folder).join(service.bytes().map(escape).collect::<String>() + ".port")))
}

/// The file appears whole, or not at all if it exists. Only its owner can read it, as a port's name holds a key.
fn create(file: &Path, port: &str) -> io::Result<()> {
    let draft = file.with_file_name(format!(".{:x}", u128::from_le_bytes(rankwire_os::host::random()?)));
    let written = File::options().write(true).create_new(true).mode(0o600).open(&draft)?.write_all(port.as_bytes());
    let linked = written.and_then(|()| fs::hard_link(&draft, file));
    fs::remove_file(draft).and(linked)
}

fn read(file: &Path) -> Result<String, String> {
    fs::read_to_string(file).map_err(|error| match error.kind() {
        ErrorKind::NotFound => "it is not published".into(),
        _ => format!("{}: {error}", file.display()),
    })
}
