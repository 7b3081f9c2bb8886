//! The kinds of parameter that `procedures.txt` names.

/// How many bytes a value takes in the caller's memory. The names are those of `rankwire_abi::Width`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Int,
    Long,
    /// An `int`, but 64 bits in a large-count call.
    Count,
    /// As the ABI has it.
    Handle,
    /// From MPI-1: as wide as an address in C, but a default integer in Fortran.
    Old,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Number,
    Logical,
    Handle,
    /// A handle of the tool interface, which is a pointer in every ABI.
    Tool,
    Buffer,
    /// An address, or a word that is the user's.
    Pointer,
    /// A word that is the user's, which Fortran passes by reference.
    State,
    Status,
    Text,
    Function,
    /// Never looked at.
    Unused,
}

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub name: &'static str,
    pub form: Form,
    pub width: Width,
    /// The C type, and the one in a large-count call.
    pub c: [&'static str; 2],
    /// The section of `constants.txt` through which values are translated.
    pub domain: &'static str,
    /// The error class of an invalid value.
    pub class: &'static str,
}

/// The kinds of handle, with their C types.
pub const HANDLES: [(&str, &str); 11] = [
    ("comm", "MPI_Comm"),
    ("datatype", "MPI_Datatype"),
    ("errhandler", "MPI_Errhandler"),
    ("file", "MPI_File"),
    ("group", "MPI_Group"),
    ("info", "MPI_Info"),
    ("message", "MPI_Message"),
    ("op", "MPI_Op"),
    ("request", "MPI_Request"),
    ("session", "MPI_Session"),
    ("win", "MPI_Win"),
];

impl Kind {
    pub fn named(name: &'static str) -> Self {
        let plain = |form, width, c| Self { name, form, width, c: [c, c], domain: "plain", class: "Arg" };
        let int = |class| Self { class, ..plain(Form::Number, Width::Int, "int") };
        let long = |c, class| Self { class, ..plain(Form::Number, Width::Long, c) };
        let constant = |class| Self { domain: name, ..int(class) };
        let word = |form, width| Self { class: "Base", ..plain(form, width, "void") };
        let tool = |c| plain(Form::Tool, Width::Long, c);
        if let Some(&(_, c)) = HANDLES.iter().find(|handle| handle.0 == name) {
            return Self { domain: name, ..plain(Form::Handle, Width::Handle, c) };
        }
        match name {
            "int" | "range" | "weight" => int("Arg"),
            "length" => int("Count"),
            "dimension" => int("Dims"),
            "count" => Self { width: Width::Count, c: ["int", "MPI_Count"], ..int("Count") },
            "disp" => Self { width: Width::Count, c: ["int", "MPI_Aint"], ..int("Disp") },
            "bytes" => Self { c: ["MPI_Aint", "MPI_Count"], ..long("", "Arg") },
            "aint" => long("MPI_Aint", "Arg"),
            "aint1" => Self { width: Width::Old, ..long("MPI_Aint", "Arg") },
            "size" => long("MPI_Aint", "Size"),
            "target" => long("MPI_Aint", "Disp"),
            "bigcount" => long("MPI_Count", "Count"),
            "offset" => long("MPI_Offset", "Arg"),
            "view" => Self { domain: name, ..long("MPI_Offset", "Arg") },
            "double" => long("double", "Arg"),
            "rank" => constant("Rank"),
            "root" => Self { domain: "rank", ..int("Root") },
            "tag" => constant("Tag"),
            "amode" => constant("Amode"),
            "assert" => constant("Assert"),
            "keyval" => constant("Keyval"),
            "lock" => constant("Locktype"),
            "bind" | "combiner" | "comparison" | "darg" | "distribution" | "error" | "index" | "order"
            | "pvar_class" | "scope" | "seek" | "split" | "thread" | "topology" | "typeclass" | "verbosity" => {
                constant("Arg")
            }
            "safety" => Self { c: ["MPI_T_cb_safety"; 2], ..constant("Arg") },
            "ordering" => Self { c: ["MPI_T_source_order"; 2], ..constant("Arg") },
            "logical" => plain(Form::Logical, Width::Int, "int"),
            "cvar" => tool("MPI_T_cvar_handle"),
            "enum" => tool("MPI_T_enum"),
            "event" => tool("MPI_T_event_instance"),
            "pvar" => Self { domain: name, ..tool("MPI_T_pvar_handle") },
            "pvar_session" => tool("MPI_T_pvar_session"),
            "registration" => tool("MPI_T_event_registration"),
            "buffer" | "truth" => {
                Self { domain: "buffer", class: "Buffer", ..plain(Form::Buffer, Width::Long, "void") }
            }
            "pointer" => word(Form::Pointer, Width::Long),
            "attached" => Self { domain: "buffer", ..word(Form::Pointer, Width::Long) },
            "state" => word(Form::State, Width::Long),
            "state1" => word(Form::State, Width::Old),
            "status" => plain(Form::Status, Width::Int, "MPI_Status"),
            "fstatus" => plain(Form::Status, Width::Int, "MPI_Fint"),
            "f08status" => plain(Form::Status, Width::Int, "MPI_F08_status"),
            "string" => plain(Form::Text, Width::Long, "char"),
            "strings" | "stringlists" => Self { domain: "null", ..plain(Form::Text, Width::Long, "char") },
            "argv" | "varargs" => plain(Form::Unused, Width::Long, "char"),
            _ if name.ends_with("_function") => Self { domain: "null", ..plain(Form::Function, Width::Long, name) },
            _ => panic!("procedures.txt: unknown kind \"{name}\""),
        }
    }
}
