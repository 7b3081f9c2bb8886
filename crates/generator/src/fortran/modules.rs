//! Writes `mpif.h` and the sources of the modules, which `mpifort` compiles for the user's compiler.

use super::interfaces::{self, Style};
use super::support::{OLD_CALLBACKS, predefined_callbacks, sized_types};
use crate::Flavor;
use crate::constants::{self, Constant, domains};
use crate::kinds::HANDLES;

/// It is valid in both source forms: statements keep to columns 7 to 72 and are not continued.
pub fn mpif_h() -> String {
    let mut out = String::from("! Rankwire: MPI 5.0. Prefer the mpi_f08 module, which checks arguments.\n");
    out += &[integers(), handles(Style::Classic), sentinels(Style::Classic), externals()].concat();
    for prefix in ["", "P"] {
        emit!(out, "      double precision {prefix}MPI_WTIME, {prefix}MPI_WTICK");
        emit!(out, "      integer(MPI_ADDRESS_KIND) {prefix}MPI_AINT_ADD, {prefix}MPI_AINT_DIFF");
        emit!(out, "      external {prefix}MPI_WTIME, {prefix}MPI_WTICK, {prefix}MPI_AINT_ADD, {prefix}MPI_AINT_DIFF");
    }
    out
}

/// The files' names and contents.
pub fn sources() -> [(&'static str, String); 4] {
    [
        ("mpi_base.f90", base()),
        ("mpi.f90", module("mpi", Style::Classic)),
        ("mpi_f08.f90", module("mpi_f08", Style::Descriptors)),
        ("mpi_f08_by_address.f90", module("mpi_f08", Style::Addresses)),
    ]
}

fn parameter(r#type: &str, name: &str, value: impl std::fmt::Display) -> String {
    format!("      {type} {name}\n      parameter ({name} = {value})\n")
}

/// The constants of the standard ABI, and the older ones that Fortran programs still name.
fn is_offered(constant: &Constant) -> bool {
    constant.published(Flavor::Standard).is_some() || constant.name.starts_with("MPI_")
}

fn integers() -> String {
    let standard = |name| constants::named(name).standard();
    let own = [
        ("MPI_VERSION", 5),
        ("MPI_SUBVERSION", 0),
        ("MPI_ABI_VERSION", 1),
        ("MPI_ABI_SUBVERSION", 0),
        ("MPI_ADDRESS_KIND", 8),
        ("MPI_COUNT_KIND", 8),
        ("MPI_OFFSET_KIND", 8),
        ("MPI_INTEGER_KIND", 4),
        ("MPI_STATUS_SIZE", standard("MPI_F_STATUS_SIZE")),
        ("MPI_SOURCE", standard("MPI_F_SOURCE") + 1),
        ("MPI_TAG", standard("MPI_F_TAG") + 1),
        ("MPI_ERROR", standard("MPI_F_ERROR") + 1),
    ];
    let mut out = own.map(|(name, value)| parameter("integer", name, value)).concat();
    for domain in domains().iter().filter(|domain| domain.handle_type().is_none() && !domain.holds_addresses()) {
        let in_fortran =
            domain.constants.iter().filter(|c| !c.name.starts_with("MPI_T_") && !c.name.starts_with("MPI_F_"));
        for constant in in_fortran.filter(|constant| is_offered(constant)) {
            out += &match domain.name {
                // A Fortran string has no terminator.
                "limit" => parameter("integer", constant.name, constant.standard() - 1),
                "view" => parameter("integer(MPI_OFFSET_KIND)", constant.name, constant.standard()),
                _ => parameter("integer", constant.name, constant.standard()),
            };
        }
    }
    out
}

fn handles(style: Style) -> String {
    let mut out = String::new();
    for (domain, r#type) in domains().iter().filter_map(|domain| Some((domain, domain.handle_type()?))) {
        for constant in &domain.constants {
            if is_offered(constant) {
                let (name, value) = (constant.name, constant.standard());
                match style.is_f08() {
                    true => emit!(out, "      type({type}), parameter :: {name} = {type}({value})"),
                    false => out += &parameter("integer", name, value),
                }
            }
        }
    }
    let sections = if style == Style::Descriptors { ".true." } else { ".false." };
    out + &["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"]
        .map(|name| parameter("logical", name, sections))
        .concat()
}

/// Each is alone in a common block that the library defines too.
fn sentinels(style: Style) -> String {
    let (status, one, many) = match style.is_f08() {
        true => ("type(MPI_Status)", "", "(1)"),
        false => ("integer", "(MPI_STATUS_SIZE)", "(MPI_STATUS_SIZE, 1)"),
    };
    let mut out = String::new();
    for (r#type, name, shape) in [
        ("integer", "BOTTOM", ""),
        ("integer", "IN_PLACE", ""),
        ("integer", "BUFFER_AUTOMATIC", ""),
        ("integer", "ERRCODES_IGNORE", "(1)"),
        ("integer", "UNWEIGHTED", "(1)"),
        ("integer", "WEIGHTS_EMPTY", "(1)"),
        ("character", "ARGV_NULL", "(1)"),
        ("character", "ARGVS_NULL", "(1, 1)"),
        (status, "STATUS_IGNORE", one),
        (status, "STATUSES_IGNORE", many),
    ] {
        emit!(out, "      {type} MPI_{name}{shape}\n      common /mpi_fortran_{}/ MPI_{name}", name.to_lowercase());
    }
    out
}

fn externals() -> String {
    let names =
        predefined_callbacks().into_iter().map(|callback| callback.0).chain(OLD_CALLBACKS.map(|old| old.0.to_owned()));
    names.map(|name| format!("      external {name}\n")).collect()
}

/// What both modules have.
fn base() -> String {
    let (mut types, mut procedures) = (String::new(), String::new());
    for (kind, r#type) in HANDLES {
        emit!(types, "  type, bind(c) :: {type}\n    integer(c_int) :: MPI_VAL\n  end type");
        for (operator, word) in [("==", "equal"), ("/=", "unequal")] {
            let name = format!("{kind}_{word}");
            emit!(
                types,
                "  private :: {name}\n  interface operator({operator})\n    module procedure {name}\n  end interface"
            );
            emit!(
                procedures,
                "  elemental logical function {name}(left, right)\n    type({type}), intent(in) :: left, right"
            );
            emit!(procedures, "    {name} = left%MPI_VAL {operator} right%MPI_VAL\n  end function");
        }
    }
    emit!(types, "  interface MPI_Sizeof");
    for (name, declaration, _) in sized_types() {
        emit!(types, "    subroutine {name}(x, size, ierror)\n      {declaration} :: x(..)");
        emit!(types, "      integer, intent(out) :: size\n      integer, optional, intent(out) :: ierror");
        emit!(types, "    end subroutine");
    }
    emit!(types, "  end interface");
    include_str!("../../templates/mpi_base.f90")
        .replace("@CONSTANTS@\n", &integers())
        .replace("@TYPES@\n", &types)
        .replace("@BUFFER@\n", &interfaces::choice("buf"))
        .replace("@PROCEDURES@\n", &procedures)
}

fn module(name: &str, style: Style) -> String {
    let mut out = format!("! Rankwire: the {name} module. mpifort compiles it for your compiler.\nmodule {name}\n");
    out += "  use, intrinsic :: iso_c_binding, only: c_ptr\n  use mpi_base\n  implicit none\n  private :: c_ptr\n\n";
    out += &(handles(style) + &sentinels(style));
    if style.is_f08() {
        out += &interfaces::callbacks();
        for (name, r#type, _) in predefined_callbacks() {
            emit!(out, "  procedure({type}) :: {name}");
        }
        out += "  procedure(MPI_Datarep_conversion_function_c) :: MPI_CONVERSION_FN_NULL_C\n";
    } else {
        out += &externals();
    }
    out + &interfaces::procedures(style) + "end module\n"
}
