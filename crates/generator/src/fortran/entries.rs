//! Writes a library's Fortran entry points. They use the callers that `library!` defines.

use std::collections::BTreeMap;

use super::support;
use crate::c_entries::is_persistent_collective;
use crate::functions::Functions;
use crate::kinds::Form;
use crate::procedures::{Parameter, Procedure, Returns};
use crate::{Flavor, join, module, shims};

/// What sets one entry point of a procedure apart from its others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Variant {
    large: bool,
    descriptors: bool,
    /// Before `mpi_f08`, the address of a detached buffer has nowhere to go.
    drops_address: bool,
}

pub fn generate(flavor: Flavor, functions: &Functions) -> String {
    let (mut plain, mut descriptors) = (String::new(), String::new());
    for (procedure, _) in functions.implemented().filter(|(procedure, _)| procedure.is_in_fortran()) {
        for (index, (variant, names)) in names(procedure, flavor).into_iter().enumerate() {
            let out = if variant.descriptors { &mut descriptors } else { &mut plain };
            let entry = format!("{}_{index}", procedure.name.to_lowercase());
            *out += &entry_point(procedure, &entry, variant);
            emit!(out, "export!({entry}: {});", names.join(" "));
        }
    }
    module("plain", plain) + &module("descriptors", descriptors) + &support::generate(flavor)
}

/// The ways in which compilers name an external procedure, and the same for its profiling twin.
pub fn spellings(name: &str) -> Vec<String> {
    let spell = |name: String| [format!("{name}_"), format!("{name}__"), name.to_uppercase(), name];
    [spell(name.to_lowercase()), spell(format!("p{}", name.to_lowercase()))].concat()
}

fn names(procedure: &Procedure, flavor: Flavor) -> BTreeMap<Variant, Vec<String>> {
    let mut names = BTreeMap::<_, Vec<_>>::new();
    let forms = procedure.c_names(flavor);
    let (name, large) = &forms[0];
    let classic = Variant { large: *large, descriptors: false, drops_address: procedure.takes("attached") };
    let classic = names.entry(classic).or_default();
    classic.extend(spellings(name));
    if procedure.has_pointer_form() {
        classic.extend(spellings(&format!("{name}_cptr")));
    }
    if flavor == Flavor::OpenMpi && is_persistent_collective(procedure) {
        classic.extend(spellings(&format!("mpix_{}", procedure.name)));
    }
    if !procedure.is_in_f08() {
        return names;
    }
    // Open MPI passes addresses, MPICH descriptors, and our own module whichever the compiler can.
    let passing: &[bool] = match flavor {
        _ if !procedure.takes("buffer") => &[false],
        Flavor::Standard => &[false, true],
        Flavor::Mpich => &[true],
        Flavor::OpenMpi => &[false],
    };
    for (name, large) in forms.into_iter().take(if flavor == Flavor::OpenMpi { 1 } else { 2 }) {
        for &descriptors in passing {
            let (name, suffix) = (name.to_lowercase(), if descriptors { "f08ts" } else { "f08" });
            let mut symbols = vec![format!("{name}_{suffix}_")];
            if let (Flavor::Mpich, Some(short)) = (flavor, name.strip_suffix("_c")) {
                symbols.push(format!("{short}_{suffix}_large_"));
            }
            if flavor == Flavor::OpenMpi && is_persistent_collective(procedure) {
                symbols.push(symbols[0].replacen("mpi_", "mpix_", 1));
            }
            if flavor == Flavor::OpenMpi && procedure.name == "Buffer_detach" {
                symbols.push("ompi_buffer_detach_f08".to_owned());
            }
            let profiled = |symbol: &String| match flavor {
                Flavor::Mpich => format!("p{}", symbol.replacen('_', "r_", 1)),
                _ => format!("p{symbol}"),
            };
            let all = names.entry(Variant { large, descriptors, drops_address: false }).or_default();
            all.extend(symbols.iter().flat_map(|symbol| [symbol.clone(), profiled(symbol)]));
        }
    }
    names
}

fn entry_point(procedure: &Procedure, entry: &str, variant: Variant) -> String {
    let declared = || procedure.fortran_parameters(variant.large);
    let pointers = declared().map(|parameter| format!("_{}: *mut u8", parameter.name));
    let ierror = procedure.has_ierror().then(|| "ierror: Option<&mut i32>".to_owned());
    let lengths = declared().filter(|p| p.kind.form == Form::Text).map(|p| format!("{}_length: usize", p.name));
    let parameters = join(pointers.chain(ierror).chain(lengths));
    let caller = if variant.descriptors { "DESCRIPTORS" } else { "FORTRAN" };
    let caller = format!("{caller}{}", if variant.large { "_LARGE" } else { "" });
    let arguments = join(shims::passed(procedure).map(|parameter| argument(parameter, variant)));
    let call = format!("unsafe {{ shims::{}({caller}, {arguments}) }}", procedure.name.to_lowercase());
    let (result, body) = match &procedure.returns {
        Returns::Value(result) => (if result.kind.name == "double" { "f64" } else { "i64" }, call),
        _ if procedure.has_ierror() => ("()", format!("fortran::support::finish(ierror, {call})")),
        _ => ("()", call + ";"),
    };
    format!("unsafe extern \"C-unwind\" fn {entry}({parameters}) -> {result} {{\n    {body}\n}}\n")
}

fn argument(parameter: &Parameter, variant: Variant) -> String {
    let name = parameter.name;
    let is_absent = parameter.is("c") || !parameter.is_in_c(variant.large);
    match parameter.kind.form {
        Form::Text if is_absent => "(0 as _, 0)".to_owned(),
        _ if is_absent => "0 as _".to_owned(),
        _ if variant.drops_address && parameter.kind.name == "attached" => "[0u8; 8].as_mut_ptr()".to_owned(),
        Form::Text => format!("(_{name}, {name}_length)"),
        Form::Number | Form::Logical | Form::Handle | Form::State if parameter.is_by_value() => {
            let integer = if parameter.is_wide_in_fortran(variant.large) { "i64" } else { "i32" };
            format!("_{name}.cast::<{integer}>().read_unaligned() as i64")
        }
        _ => format!("_{name} as _"),
    }
}
