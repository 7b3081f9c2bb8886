//! Reads `procedures.txt`.

use std::sync::LazyLock;

use crate::Flavor;
use crate::kinds::{Form, Kind, Width};

pub struct Procedure {
    /// Without the prefix.
    pub name: &'static str,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) returns: Returns,
    alias_of: Option<&'static str>,
    marks: Vec<&'static str>,
}

pub(crate) enum Returns {
    ErrorCode,
    Nothing,
    Value(Parameter),
}

pub(crate) struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub array: bool,
    /// The constant that says how long an output string may be.
    pub limit: Option<&'static str>,
    modifiers: Vec<&'static str>,
}

static ALL: LazyLock<Vec<Procedure>> =
    LazyLock::new(|| crate::rows(include_str!("../tables/procedures.txt")).map(Procedure::parse).collect());

pub fn all() -> impl Iterator<Item = &'static Procedure> {
    ALL.iter().filter(|procedure| !procedure.is("callback"))
}

pub(crate) fn callbacks() -> impl Iterator<Item = &'static Procedure> {
    ALL.iter().filter(|procedure| procedure.is("callback"))
}

pub(crate) fn named(name: &str) -> &'static Procedure {
    ALL.iter().find(|procedure| procedure.name == name).unwrap_or_else(|| panic!("procedures.txt has no {name}"))
}

impl Procedure {
    fn parse(line: &'static str) -> Self {
        let (name, rest) = line.split_once('(').expect("a parameter list");
        let (parameters, rest) = rest.split_once(')').expect("a closed parameter list");
        let mut marks = rest.split(" @");
        let rest = marks.next().unwrap_or_default();
        let (rest, alias_of) = rest.split_once(" = ").map_or((rest, None), |(rest, other)| (rest, Some(other)));
        Self {
            name,
            parameters: parameters.split_terminator(", ").map(Parameter::parse).collect(),
            returns: match rest.strip_prefix(" -> ") {
                None => Returns::ErrorCode,
                Some("void") => Returns::Nothing,
                Some(result) => Returns::Value(Parameter::parse(result)),
            },
            alias_of,
            marks: marks.collect(),
        }
    }

    pub fn is(&self, mark: &str) -> bool {
        self.marks.contains(&mark)
    }

    /// The procedure whose typed function serves this one. Their parameters correspond by position.
    pub(crate) fn implementation(&self) -> &Self {
        self.alias_of.map_or(self, |name| named(name))
    }

    /// Whether it only turns one form of a handle into another.
    pub(crate) fn converts_a_handle(&self) -> bool {
        matches!(&self.returns, Returns::Value(result) if result.kind.form == Form::Handle)
    }

    pub(crate) fn has_twin(&self) -> bool {
        self.parameters.iter().any(|parameter| match parameter.kind.form {
            Form::Function => named(parameter.kind.name).has_twin(),
            _ => parameter.kind.c[0] != parameter.kind.c[1],
        })
    }

    /// Whether any call can be made a call of the `_c` twin, to the same effect. A datatype remembers which made it.
    pub fn twin_takes_the_same_arguments(&self) -> bool {
        let is_same =
            |p: &Parameter| p.kind.form != Form::Function && (p.kind.width != Width::Count || p.is_by_value());
        self.has_twin() && !self.name.starts_with("Type_") && self.parameters.iter().all(is_same)
    }

    pub fn full_name(&self) -> String {
        format!("{}_{}", if self.is("extension") { "MPIX" } else { "MPI" }, self.name)
    }

    /// Its names in C, each with whether it takes large counts.
    pub fn c_names(&self, flavor: Flavor) -> Vec<(String, bool)> {
        let name = self.full_name();
        if self.is("wide") && flavor != Flavor::Standard {
            vec![(name, true)]
        } else if self.has_twin() {
            vec![(name.clone(), false), (name + "_c", true)]
        } else {
            vec![(name, false)]
        }
    }
}

impl Parameter {
    fn parse(text: &'static str) -> Self {
        let (name, description) = text.split_once(": ").unwrap_or((text, text));
        let mut modifiers: Vec<_> = description.split(' ').collect();
        let kind = modifiers.pop().expect("a kind");
        let (kind, length) = kind.trim_end_matches(']').split_once('[').map_or((kind, None), |(a, b)| (a, Some(b)));
        let limit = length.filter(|length| !length.is_empty());
        Self { name, kind: Kind::named(kind), array: length == Some(""), limit, modifiers }
    }

    pub fn is(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    pub fn is_written(&self) -> bool {
        self.is("out") || self.is("inout")
    }

    /// Whether C passes the value itself. A buffer's value is its address.
    pub fn is_by_value(&self) -> bool {
        match self.kind.form {
            Form::Buffer | Form::Function => true,
            Form::Status | Form::Text | Form::Unused => false,
            _ => !self.array && !self.is_written(),
        }
    }

    /// Whether a typed function that does not name it returns it.
    pub fn can_be_returned(&self) -> bool {
        self.is("out") && !self.array && !matches!(self.kind.form, Form::Buffer | Form::Status | Form::Text)
    }

    pub fn is_in_c(&self, large: bool) -> bool {
        large || !self.is("large")
    }
}
