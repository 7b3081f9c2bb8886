//! Writes `mpi.h` and `mpi-ext.h` for the standard ABI, by filling in the templates.

use crate::constants::{Constant, Domain, domains};
use crate::kinds::{Form, HANDLES};
use crate::procedures::{self, Parameter, Procedure, Returns};
use crate::{Flavor, join};

pub fn mpi_h() -> String {
    let handles = HANDLES.map(|(_, c)| format!("typedef struct MPI_ABI_{} *{c};\n", &c["MPI_".len()..]));
    let mut callbacks = String::new();
    for callback in procedures::callbacks() {
        for (name, large) in callback.c_names(Flavor::Standard) {
            emit!(callbacks, "typedef {};", prototype(callback, &format!("({name})"), large));
        }
    }
    include_str!("../templates/mpi.h")
        .replace("@HANDLES@\n", &handles.concat())
        .replace("@CONSTANTS@\n", &constants())
        .replace("@CALLBACKS@\n", &callbacks)
        .replace("@PROCEDURES@\n", &prototypes(|procedure| !procedure.is("removed")))
        .replace("@REMOVED@\n", &prototypes(|procedure| procedure.is("removed")))
}

pub fn mpi_ext_h() -> String {
    include_str!("../templates/mpi-ext.h").to_owned()
}

fn constants() -> String {
    let mut out = String::new();
    for domain in domains() {
        let published = domain.constants.iter().filter(|constant| constant.published(Flavor::Standard).is_some());
        if let Some(name) = enumeration(domain) {
            let values = published.map(|constant| format!("    {} = {}", constant.name, constant.standard()));
            emit!(out, "typedef enum {name} {{\n{}\n}} {name};", values.collect::<Vec<_>>().join(",\n"));
        } else {
            published.for_each(|constant| emit!(out, "#define {:35} {}", constant.name, expression(domain, constant)));
        }
        out.push('\n');
    }
    out
}

fn enumeration(domain: &Domain) -> Option<&'static str> {
    match domain.name {
        "safety" => Some("MPI_T_cb_safety"),
        "ordering" => Some("MPI_T_source_order"),
        _ => None,
    }
}

fn expression(domain: &Domain, constant: &Constant) -> String {
    let value = constant.standard();
    let cast = match domain.name {
        "buffer" => "void *",
        "status" => "MPI_Status *",
        "array" => "int *",
        "pvar" => "MPI_T_pvar_handle",
        "view" => "MPI_Offset",
        _ => match domain.handle_type() {
            Some(handle) => return format!("(({handle}){value:#05x})"),
            None if value < 0 => return format!("({value})"),
            None => return value.to_string(),
        },
    };
    format!("(({cast}){value})")
}

fn prototypes(wanted: impl Fn(&Procedure) -> bool) -> String {
    let mut out = String::new();
    for prefix in ["", "P"] {
        for procedure in procedures::all().filter(|procedure| wanted(procedure)) {
            for (name, large) in procedure.c_names(Flavor::Standard) {
                emit!(out, "{};", prototype(procedure, &format!("{prefix}{name}"), large));
            }
        }
    }
    out
}

fn prototype(procedure: &Procedure, name: &str, large: bool) -> String {
    let result = match &procedure.returns {
        Returns::ErrorCode => "int",
        Returns::Nothing => "void",
        Returns::Value(result) => base_type(result, large),
    };
    let parameters = procedure.parameters.iter().filter(|parameter| parameter.is_in_c(large));
    let parameters = join(parameters.map(|parameter| declaration(parameter, large)));
    format!("{result} {name}({})", if parameters.is_empty() { "void" } else { &parameters })
}

fn base_type(parameter: &Parameter, large: bool) -> &'static str {
    if parameter.is("fortran") {
        "MPI_Fint"
    } else if parameter.is("integer") {
        "int"
    } else {
        parameter.kind.c[usize::from(large)]
    }
}

fn declaration(parameter: &Parameter, large: bool) -> String {
    let (name, base) = (parameter.name, base_type(parameter, large));
    let constant = if parameter.is_written() { "" } else { "const " };
    match (parameter.kind.name, parameter.kind.form) {
        ("varargs", _) => "...".to_owned(),
        ("argv", _) => format!("char ***{name}"),
        ("strings", _) => format!("char *{name}[]"),
        ("stringlists", _) => format!("char **{name}[]"),
        ("range", _) => format!("int {name}[][3]"),
        ("truth", _) | (_, Form::Pointer | Form::State) => format!("void *{name}"),
        (function, Form::Function) => {
            let suffix = if large && procedures::named(function).has_twin() { "_c" } else { "" };
            format!("MPI_{function}{suffix} *{name}")
        }
        // Compilers warn when a sentinel such as MPI_UNWEIGHTED is passed for a parameter declared as an array.
        ("weight", _) | (_, Form::Buffer | Form::Status | Form::Text) => format!("{constant}{base} *{name}"),
        _ if parameter.array => format!("{constant}{base} {name}[]"),
        _ if parameter.is_written() => format!("{base} *{name}"),
        _ => format!("{base} {name}"),
    }
}
