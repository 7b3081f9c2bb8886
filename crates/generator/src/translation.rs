//! Writes the constants for Rust, and the functions that translate them between an ABI and the standard one.

use std::collections::HashSet;

use crate::constants::{self, Domain, domains};
use crate::{Flavor, camel_case, join};

fn translated() -> impl Iterator<Item = &'static Domain> {
    domains().iter().filter(|domain| !matches!(domain.name, "limit" | "other"))
}

fn limits() -> impl Iterator<Item = &'static constants::Constant> {
    domains().iter().filter(|domain| domain.name == "limit").flat_map(|domain| &domain.constants)
}

pub fn rust_constants() -> String {
    let (mut integers, mut handles, mut out) = (String::new(), String::new(), String::new());
    for domain in domains() {
        for constant in &domain.constants {
            let (name, value) = (constant.short_name(), constant.standard());
            let name = name.strip_prefix('2').map_or(name.to_owned(), |pair| format!("TWO_{pair}"));
            match domain.handle_type() {
                Some(_) => emit!(handles, "pub const {name}: Handle = Handle({value:#x});"),
                None => emit!(integers, "pub const {name}: i32 = {value};"),
            }
        }
    }
    emit!(out, "/// The integer constants of the standard ABI.\npub mod constants {{\n{integers}}}");
    emit!(out, "/// The predefined handles.\npub mod handles {{\nuse rankwire_core::handle::Handle;\n{handles}}}");
    emit!(out, "/// A set of values that are translated alike: a section of `constants.txt`.");
    emit!(out, "/// `Index` counts from 1 in Fortran, and `Null` is where Fortran has a stand-in for a null pointer.");
    let names = join(translated().map(|domain| camel_case(domain.name)));
    emit!(out, "#[derive(Clone, Copy, Debug, PartialEq, Eq)] pub enum Domain {{ Plain, Index, Null, {names} }}");
    emit!(out, "/// The longest string of some kind that a caller has room for.");
    let names = join(limits().map(|limit| camel_case(limit.short_name())));
    emit!(out, "#[derive(Clone, Copy, Debug, PartialEq, Eq)] pub enum Limit {{ {names} }}");
    out
}

/// Writes `limit`, `to_standard` and `from_standard`. For Open MPI, the handles are those of Fortran.
pub fn generate(flavor: Flavor) -> String {
    let mut out = String::new();
    emit!(out, "pub fn limit(limit: Limit) -> usize {{ match limit {{");
    for limit in limits() {
        emit!(out, "    Limit::{} => {},", camel_case(limit.short_name()), limit.value(flavor).expect("a limit"));
    }
    emit!(out, "}} }}");
    if flavor != Flavor::Standard {
        out += &function("to_standard", flavor, Flavor::Standard);
        out += &function("from_standard", Flavor::Standard, flavor);
    }
    if flavor == Flavor::OpenMpi {
        out += &open_mpi_objects();
    }
    out
}

/// Hands the objects whose addresses are Open MPI's handles to its crate's `objects!`, with their sizes in bytes.
fn open_mpi_objects() -> String {
    let (mut out, mut seen) = (String::from("objects! {\n"), HashSet::new());
    for domain in domains() {
        let size = match domain.name {
            "op" => 2048,
            "file" => 1536,
            "errhandler" => 1024,
            "group" | "info" | "request" | "message" => 256,
            _ => 512,
        };
        for (constant, symbol) in domain.constants.iter().filter_map(|constant| Some((constant, constant.symbol()?))) {
            if seen.insert(symbol) {
                emit!(out, "    {symbol}: {size} = {:#x},", constant.standard());
            }
        }
    }
    out + "}\n"
}

fn function(name: &str, from: Flavor, to: Flavor) -> String {
    let mut out = String::new();
    emit!(out, "#[inline(always)] pub fn {name}(domain: Domain, value: i64) -> i64 {{ match domain {{");
    for domain in translated() {
        let body =
            if matches!(domain.name, "amode" | "assert") { bits(domain, from, to) } else { values(domain, from, to) };
        emit!(out, "    Domain::{} => {body},", camel_case(domain.name));
    }
    emit!(out, "    Domain::Plain | Domain::Index | Domain::Null => value,\n}} }}");
    out
}

fn pairs(domain: &Domain, from: Flavor, to: Flavor) -> Vec<(i64, i64)> {
    // Where two constants share a value, a published one is its meaning.
    let mut constants: Vec<_> = domain.constants.iter().collect();
    constants.sort_by_key(|constant| constant.published(from).is_none());
    let mut seen = HashSet::new();
    let pairs = constants.into_iter().filter_map(|constant| constant.value(from).zip(constant.value(to)));
    pairs.filter(|pair| seen.insert(pair.0)).collect()
}

fn bits(domain: &Domain, from: Flavor, to: Flavor) -> String {
    format!("translate_bits(value, &{:?})", pairs(domain, from, to))
}

fn values(domain: &Domain, from: Flavor, to: Flavor) -> String {
    let pairs = pairs(domain, from, to);
    let mut arms: Vec<_> = pairs.iter().map(|(old, new)| format!("{old} => {new}")).collect();
    if to == Flavor::Standard {
        // A value that means nothing to the caller must not be taken for a constant of the standard ABI.
        let standard: HashSet<_> = domain.constants.iter().map(constants::Constant::standard).collect();
        let mut strays: Vec<_> =
            standard.into_iter().filter(|&value| pairs.iter().all(|pair| pair.0 != value)).collect();
        strays.sort_unstable();
        arms.extend(strays.into_iter().map(|value| format!("{value} => INVALID")));
    }
    let last = |flavor| constants::named("MPI_ERR_LASTCODE").value(flavor).expect("a last code");
    if domain.name == "error" && [from, to].contains(&Flavor::Mpich) {
        // A program's own codes lie above the last predefined one.
        arms.push(format!("{}.. => value + {}", last(from) + 1, last(to) - last(from)));
    }
    arms.push("_ => value".to_owned());
    format!("match value {{ {} }}", join(arms))
}
