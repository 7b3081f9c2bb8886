//! Writes the interface blocks of the modules.

use crate::kinds::{Form, Width};
use crate::procedures::{self, Parameter, Procedure, Returns};
use crate::{Flavor, join};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// The `mpi` module.
    Classic,
    /// The same, with a `C_PTR` for an address that is given back.
    ClassicPointer,
    /// `mpi_f08` with buffers of assumed rank, for compilers whose descriptors the library reads.
    Descriptors,
    /// `mpi_f08` with buffers passed by address.
    Addresses,
}

impl Style {
    pub fn is_f08(self) -> bool {
        matches!(self, Self::Descriptors | Self::Addresses)
    }
}

pub fn procedures(style: Style) -> String {
    let mut out = String::new();
    let offered = |procedure: &&Procedure| match style.is_f08() {
        true => procedure.is_in_f08(),
        false => procedure.is_in_fortran() && !procedure.is("removed"),
    };
    for procedure in procedures::all().filter(offered) {
        for prefix in ["", "P"] {
            let name = format!("{prefix}{}", procedure.full_name());
            out += &if style.is_f08() { generic(procedure, &name, style) } else { classic(procedure, &name) };
        }
    }
    out
}

pub fn callbacks() -> String {
    let mut bodies = String::new();
    for callback in procedures::callbacks().filter(|callback| callback.is_in_f08()) {
        for (name, large) in callback.c_names(Flavor::Standard) {
            bodies += &body(callback, &name, Style::Addresses, large);
        }
    }
    format!("  abstract interface\n{bodies}  end interface\n")
}

fn block(generic: &str, bodies: &str) -> String {
    format!("\n  {}\n{bodies}  end interface\n", format!("interface {generic}").trim_end())
}

fn classic(procedure: &Procedure, name: &str) -> String {
    let plain = body(procedure, name, Style::Classic, false);
    match procedure.has_pointer_form() {
        true => block(name, &(plain + &body(procedure, &format!("{name}_cptr"), Style::ClassicPointer, false))),
        false => block("", &plain),
    }
}

fn generic(procedure: &Procedure, name: &str, style: Style) -> String {
    let suffix = if style == Style::Descriptors && procedure.takes("buffer") { "f08ts" } else { "f08" };
    let plain = body(procedure, &format!("{name}_{suffix}"), style, false);
    let large = || body(procedure, &format!("{name}_c_{suffix}"), style, true);
    if procedure.parameters.iter().any(|parameter| parameter.kind.width == Width::Count) {
        block(name, &(plain + &large()))
    } else if procedure.has_twin() && !procedure.takes("bytes") {
        // Only the type of a callback differs, which does not tell two specific procedures apart.
        block(name, &plain) + &block(&format!("{name}_c"), &large())
    } else {
        block(name, &plain)
    }
}

fn body(procedure: &Procedure, name: &str, style: Style, large: bool) -> String {
    let names = procedure.fortran_parameters(large).map(|parameter| parameter.name.to_owned());
    let names: Vec<_> = names.chain(procedure.has_ierror().then(|| "ierror".to_owned())).collect();
    let list = names.chunks(3).map(|line| join(line.to_vec())).collect::<Vec<_>>().join(", &\n        ");
    let (result, unit) = match &procedure.returns {
        Returns::Value(result) if result.kind.name == "double" => ("double precision ", "function"),
        Returns::Value(_) => ("integer(8) ", "function"),
        _ => ("", "subroutine"),
    };
    let mut out = format!("    {result}{unit} {name}( &\n        {list})\n      import\n      implicit none\n");
    for parameter in procedure.fortran_parameters(large) {
        out += &declaration(parameter, style, large, procedure.is("callback"));
    }
    if procedure.has_ierror() {
        let optional = style.is_f08() && !procedure.is("callback");
        emit!(out, "      integer{} :: ierror", if optional { ", optional, intent(out)" } else { "" });
    }
    out + &format!("    end {unit}\n")
}

/// Declares a buffer of any type and rank that is passed by address. Each compiler obeys one of the directives.
pub fn choice(name: &str) -> String {
    format!(
        "!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}\n!DEC$ ATTRIBUTES NO_ARG_CHECK :: {name}\n!DIR$ IGNORE_TKR {name}\n      \
         type(*), dimension(*) :: {name}\n"
    )
}

fn declaration(parameter: &Parameter, style: Style, large: bool, in_callback: bool) -> String {
    let (name, kind) = (parameter.name, parameter.kind);
    let is_choice = kind.name == "buffer" || (kind.name == "attached" && !style.is_f08());
    if is_choice && style != Style::Descriptors {
        return choice(name);
    }
    // Sentinels may be passed for these, so an output must not be taken to lose its value.
    let has_no_intent = in_callback
        || kind.form == Form::Function
        || (parameter.is_written() && (is_choice || parameter.array || kind.form == Form::Status));
    let intent = match () {
        _ if !style.is_f08() || has_no_intent => "",
        _ if parameter.is("inout") => ", intent(inout)",
        _ if parameter.is("out") => ", intent(out)",
        _ => ", intent(in)",
    };
    let asynchronous = if style.is_f08() && parameter.is("async") && !parameter.array { ", asynchronous" } else { "" };
    let is_integer_status = kind.name == "fstatus" || (kind.name == "status" && !style.is_f08());
    let shape = match kind.name {
        "buffer" => "(..)",
        "range" => "(3, *)",
        "strings" => "(*)",
        "stringlists" => "(count, *)",
        _ if is_integer_status && parameter.array => "(MPI_STATUS_SIZE, *)",
        _ if is_integer_status => "(MPI_STATUS_SIZE)",
        _ if parameter.array => "(*)",
        _ => "",
    };
    let base = if is_integer_status { "integer".to_owned() } else { base_type(parameter, style, large) };
    format!("      {base}{intent}{asynchronous} :: {name}{shape}\n")
}

fn base_type(parameter: &Parameter, style: Style, large: bool) -> String {
    let kind = parameter.kind;
    match kind.form {
        Form::Handle if style.is_f08() => format!("type({})", kind.c[0]),
        Form::Function if style.is_f08() => {
            let suffix = if large && procedures::named(kind.name).has_twin() { "_c" } else { "" };
            format!("procedure(MPI_{}{suffix})", kind.name)
        }
        Form::Function => "external".to_owned(),
        Form::Buffer if kind.name == "buffer" => "type(*)".to_owned(),
        Form::Buffer | Form::Logical => "logical".to_owned(),
        Form::Status => "type(MPI_Status)".to_owned(),
        Form::Text => "character(len=*)".to_owned(),
        Form::Pointer if parameter.is("out") && style != Style::Classic => "type(c_ptr)".to_owned(),
        Form::Pointer if !parameter.is("out") && parameter.name != "extra_state" => "type(c_ptr), value".to_owned(),
        _ if parameter.is_wide_in_fortran(large) => match kind.c[usize::from(large)] {
            "MPI_Count" => "integer(MPI_COUNT_KIND)".to_owned(),
            "MPI_Offset" => "integer(MPI_OFFSET_KIND)".to_owned(),
            _ => "integer(MPI_ADDRESS_KIND)".to_owned(),
        },
        _ => "integer".to_owned(),
    }
}
