//! Writes a library's C entry points. They use the callers that `library!` defines.

use crate::functions::Functions;
use crate::kinds::{Form, Width};
use crate::procedures::{self, Parameter, Procedure, Returns};
use crate::{Flavor, camel_case, join, shims};

pub fn generate(flavor: Flavor, functions: &Functions) -> String {
    let mut out = String::new();
    for procedure in
        procedures::all().filter(|procedure| procedure.converts_a_handle() || functions.of(procedure).is_some())
    {
        for (name, large) in procedure.c_names(flavor) {
            let parameters = procedure.parameters.iter().filter(|p| p.is_in_c(large) && p.kind.name != "varargs");
            let parameters = join(parameters.map(|p| format!("_{}: {}", p.name, rust_type(p, flavor, large))));
            let result = match &procedure.returns {
                Returns::Value(result) => rust_type(result, flavor, large),
                _ => "i32",
            };
            let entry = format!("c_{}", name.to_lowercase());
            emit!(out, "unsafe extern \"C-unwind\" fn {entry}({parameters}) -> {result} {{");
            emit!(out, "    {} as {result}\n}}", body(procedure, large));
            emit!(out, "export!({entry}: {name} P{name});");
            if flavor == Flavor::OpenMpi && !large && is_persistent_collective(procedure) {
                emit!(out, "export!({entry}: MPIX_{0} PMPIX_{0});", procedure.name);
            }
        }
    }
    out
}

/// Open MPI 4 had these as extensions.
pub fn is_persistent_collective(procedure: &Procedure) -> bool {
    let takes = |kind| procedure.parameters.iter().any(|parameter| parameter.kind.name == kind);
    procedure.name.ends_with("_init") && takes("comm") && !takes("tag")
}

fn body(procedure: &Procedure, large: bool) -> String {
    if let (true, Returns::Value(result)) = (procedure.converts_a_handle(), &procedure.returns) {
        let handle = &procedure.parameters[0];
        let caller = |side: &Parameter| if side.is("fortran") || side.is("integer") { "FORTRAN" } else { "C" };
        let domain = format!("Domain::{}", camel_case(handle.kind.domain));
        let (from, to, name) = (caller(handle), caller(result), handle.name);
        return format!("{to}.encode({domain}, {from}.decode({domain}, _{name} as i64))");
    }
    let arguments = join(shims::passed(procedure).map(|parameter| match parameter.kind.form {
        _ if !parameter.is_in_c(large) => "0 as _".to_owned(),
        Form::Text => format!("(_{}, 0)", parameter.name),
        _ => format!("_{} as _", parameter.name),
    }));
    let caller = if large { "C_LARGE" } else { "C" };
    format!("(unsafe {{ shims::{}({caller}, {arguments}) }})", procedure.name.to_lowercase())
}

fn rust_type(parameter: &Parameter, flavor: Flavor, large: bool) -> &'static str {
    let is_int = match parameter.kind.width {
        Width::Int => true,
        Width::Count => !large,
        Width::Handle if parameter.is("fortran") || parameter.is("integer") => true,
        Width::Handle => flavor == Flavor::Mpich && parameter.kind.name != "file",
        Width::Long | Width::Old => false,
    };
    match parameter.kind.name {
        _ if !parameter.is_by_value() => "*mut u8",
        "double" => "f64",
        _ if is_int => "i32",
        _ => "i64",
    }
}
