//! Turns return addresses into the name of an MPI call and a place in the program's source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use rankwire_job::stall::Frame;

/// What precedes the procedure's name in the symbols of the library's entry points and their shims.
const MARKS: [&str; 2] = ["_mpi_", "::shims::"];

/// Keeps each file's symbols once they are loaded.
#[derive(Default)]
pub struct Sources(HashMap<PathBuf, Option<Loader>>);

impl Sources {
    fn loader(&mut self, file: &Path) -> Option<&Loader> {
        self.0.entry(file.to_owned()).or_insert_with(|| Loader::new(file).ok()).as_ref()
    }

    /// A return address points behind the call.
    fn symbol(&mut self, frame: &Frame) -> Option<String> {
        let symbol = self.loader(&frame.file)?.find_symbol(frame.offset.saturating_sub(1))?;
        Some(addr2line::demangle_auto(symbol.into(), None).into_owned())
    }

    pub fn call(&mut self, inside: &[Frame]) -> String {
        let procedure = |symbol: String| {
            let (_, name) = MARKS.iter().find_map(|mark| symbol.rsplit_once(mark))?;
            let name = ["_f08ts", "_f08", "_"].iter().fold(name, |name, end| name.strip_suffix(end).unwrap_or(name));
            let (first, rest) = name.split_at_checked(1)?;
            Some(format!("MPI_{}{rest}", first.to_uppercase()))
        };
        inside.iter().find_map(|frame| self.symbol(frame).and_then(procedure)).unwrap_or_else(|| "an MPI call".into())
    }

    /// The calling line, or without debugging information the calling function.
    pub fn place(&mut self, outside: &[Frame]) -> Option<String> {
        let caller = outside.first()?;
        let base_name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        let location =
            self.loader(&caller.file).and_then(|it| it.find_location(caller.offset.saturating_sub(1)).ok()?);
        if let Some((file, line)) = location.and_then(|location| location.file.zip(location.line)) {
            return Some(format!("at {}:{line}", base_name(Path::new(file))));
        }
        let function = self.symbol(caller).map(|symbol| format!("{symbol} in ")).unwrap_or_default();
        Some(format!("from {function}{}", base_name(&caller.file)))
    }
}
