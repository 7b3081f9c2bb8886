//! Finds the typed functions under `api/`.
//!
//! Only their names are read. The compiler checks the types when it compiles the shims.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::procedures::{self, Procedure};

pub struct Function {
    pub path: String,
    pub parameters: Vec<String>,
    pub fallible: bool,
    pub inline: bool,
}

/// By name.
pub struct Functions(HashMap<String, Function>);

impl Functions {
    pub fn scan(api: &Path) -> Self {
        let mut functions = Self(HashMap::new());
        functions.scan_directory(api, "crate::api");
        for name in functions.0.keys() {
            let known = procedures::all().any(|procedure| procedure.name.eq_ignore_ascii_case(name));
            assert!(known, "api: `pub fn {name}` is not a procedure; a helper is private or `pub(crate)`");
        }
        functions
    }

    fn scan_directory(&mut self, directory: &Path, module: &str) {
        for entry in fs::read_dir(directory).expect("the api directory") {
            let path = entry.expect("a directory entry").path();
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let module = if stem == "mod" { module.to_owned() } else { format!("{module}::{stem}") };
            if path.is_dir() {
                self.scan_directory(&path, &module);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                self.scan_source(&fs::read_to_string(&path).expect("a readable source file"), &module);
            }
        }
    }

    fn scan_source(&mut self, source: &str, module: &str) {
        for (start, opening) in source.match_indices("\npub fn ") {
            let signature = source[start + opening.len()..].split('{').next().unwrap_or_default();
            let (name, rest) = signature.split_once('(').expect("a parameter list");
            let name = name.trim_end_matches("<F: Form>");
            let (parameters, result) = rest.split_once("->").unwrap_or((rest, ""));
            let function = Function {
                path: format!("{module}::{name}"),
                parameters: parameter_names(parameters),
                fallible: result.trim_start().starts_with("Result<"),
                inline: source[..start].trim_end().ends_with("#[inline(always)]"),
            };
            assert!(self.0.insert(name.to_owned(), function).is_none(), "api: there are two `pub fn {name}`");
        }
    }

    pub fn of(&self, procedure: &Procedure) -> Option<&Function> {
        let name = procedure.implementation().name.to_lowercase();
        // A collective's function also serves its nonblocking and persistent forms.
        let blocking = name.strip_suffix("_init").or(name.strip_prefix('i')).and_then(|name| self.0.get(name));
        self.0.get(&name).or(blocking.filter(|function| function.parameters.iter().any(|name| name == "form")))
    }

    pub fn implemented(&self) -> impl Iterator<Item = (&'static Procedure, &Function)> {
        procedures::all().filter_map(|procedure| Some((procedure, self.of(procedure)?)))
    }
}

/// A name is the word before a single colon.
fn parameter_names(list: &str) -> Vec<String> {
    let code: Vec<_> = list.lines().map(|line| line.split("//").next().unwrap_or_default()).collect();
    let code = code.join(" ");
    let names = code.split([' ', ',']).filter_map(|word| word.strip_suffix(':'));
    names.map(|name| name.trim_start_matches("r#").trim_start_matches('_').to_owned()).collect()
}
