//! Exports what Fortran programs use besides MPI's procedures: predefined callbacks, and what the modules of Open MPI
//! and MPICH define, under the names that gfortran gives it.

use super::entries::spellings;
use crate::Flavor;
use crate::constants::domains;
use crate::kinds::HANDLES;

/// The predefined callbacks: their names, their types, and the functions in `rankwire_abi::fortran::support`.
pub fn predefined_callbacks() -> Vec<(String, String, &'static str)> {
    let for_kind = |kind: &str| {
        let name = |what| format!("MPI_{}_{what}_FN", kind.to_uppercase());
        let [copy, delete] = ["copy", "delete"].map(|what| format!("MPI_{kind}_{what}_attr_function"));
        [
            (name("DUP"), copy.clone(), "dup::<i64>"),
            (name("NULL_COPY"), copy, "null_copy"),
            (name("NULL_DELETE"), delete, "null_delete"),
        ]
    };
    let mut callbacks = ["Comm", "Type", "Win"].map(for_kind).concat();
    callbacks.push(("MPI_CONVERSION_FN_NULL".into(), "MPI_Datarep_conversion_function".into(), "nothing"));
    callbacks
}

/// Those that `mpi_f08` does not have.
pub const OLD_CALLBACKS: [(&str, &str); 3] =
    [("MPI_DUP_FN", "dup::<i32>"), ("MPI_NULL_COPY_FN", "null_copy"), ("MPI_NULL_DELETE_FN", "null_delete")];

/// The specific procedures of our `MPI_Sizeof`: their names, the types that they take, and the sizes of those.
pub fn sized_types() -> Vec<(String, String, u32)> {
    let mut types = vec![("mpi_sizeof_character".to_owned(), "character(len=*)".to_owned(), 1)];
    for (base, kinds) in
        [("integer", &[1, 2, 4, 8][..]), ("logical", &[1, 2, 4, 8]), ("real", &[4, 8]), ("complex", &[4, 8])]
    {
        let parts = if base == "complex" { 2 } else { 1 };
        types.extend(
            kinds.iter().map(|kind| (format!("mpi_sizeof_{base}{kind}"), format!("{base}({kind})"), kind * parts)),
        );
    }
    types
}

fn export(function: &str, names: impl IntoIterator<Item = String>) -> String {
    format!("export!(fortran::support::{function}: {});\n", names.into_iter().collect::<Vec<_>>().join(" "))
}

pub fn generate(flavor: Flavor) -> String {
    let mut out = String::new();
    for (name, _, function) in predefined_callbacks() {
        let in_module =
            (flavor != Flavor::Standard).then(|| format!("__mpi_f08_callbacks_MOD_{}", name.to_lowercase()));
        out += &export(function, spellings(&name).into_iter().chain(in_module));
    }
    for (name, function) in OLD_CALLBACKS {
        out += &export(function, spellings(name));
    }
    let in_f08 = ["mpi_f_sync_reg_f08_", "mpi_f_sync_reg_f08ts_"].map(String::from);
    out += &export("nothing", spellings("mpi_f_sync_reg").into_iter().chain(in_f08));
    let large = if flavor == Flavor::Mpich {
        "__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c"
    } else {
        "mpi_conversion_fn_null_c_"
    };
    out += &export("nothing", [large.to_owned()]);
    match flavor {
        Flavor::Standard => {
            let size_of = |(name, _, bytes)| export(&format!("size_of::<{bytes}>"), [format!("{name}_")]);
            out + &sized_types().into_iter().map(size_of).collect::<String>()
        }
        Flavor::Mpich => out + &mpich() + &handle_variables(flavor, &["__mpi_f08_compile_constants_MOD_"]),
        Flavor::OpenMpi => out + &open_mpi() + &handle_variables(flavor, &["__mpi_f08_types_MOD_", "ompi_f08_"]),
    }
}

fn handle_variables(flavor: Flavor, prefixes: &[&str]) -> String {
    let mut out = String::new();
    for constant in
        domains().iter().filter(|domain| domain.handle_type().is_some()).flat_map(|domain| &domain.constants)
    {
        if let Some(value) = constant.published(flavor) {
            let name = constant.name.to_lowercase();
            for prefix in prefixes {
                // Open MPI 4 drops the end of MPI_INT8_T and its like.
                let name = if prefix.starts_with("ompi") { name.trim_end_matches("_t") } else { &name };
                emit!(out, "variables!({prefix}{name}: i32 = {value});");
            }
        }
    }
    out
}

/// Exports `==` and `/=` for each kind of handle. In a pattern, `{K}` is the kind and `{O}` the operator.
fn comparisons(patterns: &[&str], unequal: &str) -> String {
    let names = |operator: &str| {
        let for_kind = |kind| patterns.iter().map(move |pattern| pattern.replace("{K}", kind).replace("{O}", operator));
        HANDLES.iter().flat_map(|handle| for_kind(handle.0)).collect::<Vec<_>>()
    };
    export("equal", names("eq")) + &export("unequal", names(unequal))
}

fn mpich() -> String {
    let patterns = [
        "__mpi_constants_MOD_{K}{O}",
        "__mpi_f08_types_MOD_mpi_{K}_{O}",
        "__mpi_f08_types_MOD_mpi_{K}_f08_{O}_f",
        "__mpi_f08_types_MOD_mpi_{K}_f_{O}_f08",
    ];
    let mut out = comparisons(&patterns, "neq");
    for (bytes, old, new) in [
        (1, "ch ch1 i1", "character xint8"),
        (2, "i2", "xint16"),
        (4, "i i4 l l4 r r4", "logical xint32 xreal32"),
        (8, "i8 d r8 cx cx8", "xint64 xreal64 xcomplex32"),
        (16, "cx16", "xreal128 xcomplex64"),
        (32, "", "xcomplex128"),
    ] {
        let old = old
            .split_whitespace()
            .flat_map(|name| ["", "v"].map(|v| format!("__mpi_sizeofs_MOD_mpi_sizeof_{name}{v}")));
        let new = new.split_whitespace().map(|name| format!("__mpi_f08_types_MOD_mpi_sizeof_{name}"));
        out += &export(&format!("size_of::<{bytes}>"), old.chain(new));
    }
    out
}

fn open_mpi() -> String {
    let mut out = comparisons(&["__mpi_types_MOD_ompi_{K}_op_{O}", "__mpi_f08_types_MOD_ompi_{K}_op_{O}"], "ne");
    for (bytes, types) in [
        (1, "character int8"),
        (2, "int16"),
        (4, "logical int32 real32"),
        (8, "int64 real64 complex32"),
        (16, "real128 complex64"),
        (32, "complex128"),
    ] {
        let ranks = || (1..=15).map(|rank| format!("r{rank}")).chain(["scalar".to_owned()]);
        let names = types.split(' ').flat_map(|name| ranks().map(move |rank| format!("mpi_sizeof_{name}_{rank}_")));
        out += &export(&format!("size_of::<{bytes}>"), names.flat_map(|name| [format!("p{name}"), name]));
    }
    out
}
