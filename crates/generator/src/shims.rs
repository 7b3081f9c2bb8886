//! Writes one shim for each implemented procedure: it converts the arguments, calls the typed function and raises
//! its error. All ABIs and languages share it.

use std::collections::BTreeMap;

use crate::functions::{Function, Functions};
use crate::kinds::Form;
use crate::procedures::{Parameter, Procedure, Returns};
use crate::{camel_case, join};

/// The descriptions of parameters, each written once: its text and its number.
#[derive(Default)]
struct Descriptions(BTreeMap<String, usize>);

impl Descriptions {
    /// An expression for the argument as the caller passed it, with what is needed to convert it.
    fn wrap(&mut self, parameter: &Parameter) -> String {
        let Parameter { name, kind, limit, .. } = parameter;
        let limit = limit.map_or("None".to_owned(), |limit| format!("Some(Limit::{})", camel_case(limit)));
        let description = format!(
            "Parameter {{ name: {name:?}, width: Width::{:?}, domain: Domain::{}, class: Class::{}, limit: {limit} }}",
            kind.width,
            camel_case(kind.domain),
            kind.class,
        );
        let next = self.0.len();
        let number = self.0.entry(description).or_insert(next);
        let wrapper = match kind.form {
            Form::Text => "Text",
            _ if parameter.is_by_value() => "Value",
            _ => "Place",
        };
        format!("{wrapper}::new(caller, P{number}, {name}_)")
    }
}

pub fn generate(functions: &Functions) -> String {
    let (mut out, mut descriptions) = (String::new(), Descriptions::default());
    for (procedure, function) in functions.implemented() {
        let name = procedure.name.to_lowercase();
        let parameters =
            join(passed(procedure).map(|parameter| format!("{}_: {}", parameter.name, raw_type(parameter))));
        let arguments = join(passed(procedure).map(|parameter| format!("{}_", parameter.name)));
        if let Returns::Value(result) = &procedure.returns {
            let result = if result.kind.name == "double" { "f64" } else { "i64" };
            emit!(out, "#[inline] pub unsafe fn {name}(_: &'static Caller, {parameters}) -> {result} {{");
            emit!(out, "    {}({arguments})\n}}", function.path);
            continue;
        }
        let (call, returned) = call(procedure, function, &mut descriptions);
        let inline = if function.inline { "always" } else { "never" };
        emit!(out, "#[inline({inline})] pub unsafe fn {name}(caller: &'static Caller, {parameters}) -> i32 {{");
        emit!(out, "    #[inline(always)] unsafe fn call(caller: &'static Caller, {parameters}) -> Result<()> {{");
        emit!(out, "{call}    }}");
        emit!(out, "    let Err(error) = call(caller, {arguments}) else {{ return 0 }};");
        for parameter in returned.into_iter().filter(|parameter| parameter.kind.form == Form::Handle) {
            let null = format!("handles::{}_NULL", parameter.kind.name.to_uppercase());
            emit!(out, "    {}.reset({null});", descriptions.wrap(parameter));
        }
        if is_tool(procedure) {
            emit!(out, "    caller.error_code(error.code())\n}}");
        } else {
            let subject = subject(procedure, &mut descriptions);
            emit!(out, "    raise(caller, {:?}, {subject}, error)\n}}", procedure.full_name());
        }
    }
    for (description, number) in descriptions.0 {
        emit!(out, "const P{number}: &Parameter = &{description};");
    }
    out
}

/// The parameters that a shim takes.
pub fn passed(procedure: &Procedure) -> impl Iterator<Item = &Parameter> {
    procedure.parameters.iter().filter(|parameter| parameter.kind.form != Form::Unused)
}

fn raw_type(parameter: &Parameter) -> &'static str {
    match parameter.kind.form {
        Form::Text => "(*mut u8, usize)",
        _ if parameter.is_by_value() => "i64",
        _ => "*mut u8",
    }
}

fn is_tool(procedure: &Procedure) -> bool {
    procedure.name.starts_with("T_")
}

/// The statements that call the function, and the outputs that it returns.
fn call<'a>(
    procedure: &'a Procedure,
    function: &Function,
    descriptions: &mut Descriptions,
) -> (String, Vec<&'a Parameter>) {
    let by_name = || procedure.implementation().parameters.iter().map(|known| known.name).zip(&procedure.parameters);
    let is_named = |name| function.parameters.iter().any(|named| named == name);
    let returned: Vec<_> = by_name().filter(|(name, p)| p.can_be_returned() && !is_named(*name)).map(|p| p.1).collect();
    let arguments = join(function.parameters.iter().map(|name| match by_name().find(|known| known.0 == name) {
        Some((_, parameter)) => format!("Decode::decode({})?", descriptions.wrap(parameter)),
        None if name == "caller" => "caller".to_owned(),
        None if name == "form" => match by_name().find(|known| known.0 == "info") {
            Some((_, info)) => format!("crate::api::collective::Persistent::decode({})?", descriptions.wrap(info)),
            None if returned.is_empty() => "crate::api::collective::Blocking".to_owned(),
            None => "crate::api::collective::Nonblocking".to_owned(),
        },
        None => panic!("{}: `{name}` is none of {}", function.path, join(by_name().map(|known| known.0.to_owned()))),
    }));
    let mut out = String::new();
    for parameter in returned.iter().filter(|parameter| !is_tool(procedure) && !parameter.is("large")) {
        emit!(out, "        {}.require()?;", descriptions.wrap(parameter));
    }
    let results = join(returned.iter().map(|parameter| format!("{}_result", parameter.name)));
    emit!(out, "        let ({results}) = {}({arguments}){};", function.path, if function.fallible { "?" } else { "" });
    for parameter in &returned {
        emit!(out, "        {}.write_if_given({}_result)?;", descriptions.wrap(parameter), parameter.name);
    }
    emit!(out, "        Ok(())");
    (out, returned)
}

/// The kind and handle of the object on which errors are raised.
fn subject(procedure: &Procedure, descriptions: &mut Descriptions) -> String {
    let first = |kinds: &[&str]| {
        procedure.parameters.iter().find(|parameter| kinds.contains(&parameter.kind.name) && !parameter.is("out"))
    };
    let makes_an_object = procedure.parameters.iter().any(|p| p.is("out") && matches!(p.kind.name, "comm" | "session"));
    let object = first(&["comm", "win", "file", "session"]).or(first(&["errhandler"]).filter(|_| makes_an_object));
    match object {
        _ if matches!(procedure.name, "File_open" | "File_delete" | "Register_datarep") => {
            "Kind::File, handles::FILE_NULL".to_owned()
        }
        Some(object) => format!("Kind::{}, {}.handle()", camel_case(object.kind.name), descriptions.wrap(object)),
        None => "Kind::Comm, handles::COMM_NULL".to_owned(),
    }
}
