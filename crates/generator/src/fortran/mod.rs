//! The three Fortran interfaces: `mpif.h`, the `mpi` module and the `mpi_f08` module.

pub(crate) mod entries;
mod interfaces;
pub mod modules;
mod support;

use crate::kinds::{Form, Width};
use crate::procedures::{Parameter, Procedure, Returns};

impl Procedure {
    pub fn is_in_fortran(&self) -> bool {
        !self.is("c")
    }

    fn is_in_f08(&self) -> bool {
        self.is_in_fortran() && !self.is("no-f08") && !self.is("removed")
    }

    fn fortran_parameters(&self, large: bool) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(move |p| p.is_in_c(large) && !p.is("c") && p.kind.form != Form::Unused)
    }

    fn has_ierror(&self) -> bool {
        matches!(self.returns, Returns::ErrorCode) && self.name != "Pcontrol"
    }

    fn takes(&self, kind: &str) -> bool {
        self.parameters.iter().any(|parameter| parameter.kind.name == kind)
    }

    /// Whether it gives an address, which the `mpi` module offers as an integer and as a `C_PTR`.
    fn has_pointer_form(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.kind.name == "pointer" && parameter.is("out"))
    }
}

impl Parameter {
    /// Whether its integers take 64 bits in Fortran.
    fn is_wide_in_fortran(&self, large: bool) -> bool {
        self.kind.width == Width::Long || (self.kind.width == Width::Count && large)
    }
}
