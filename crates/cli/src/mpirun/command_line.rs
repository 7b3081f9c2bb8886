//! What the user asked `mpirun` for. The options themselves are in [`super::options`].

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rankwire_job::{Context, Result, fail, text};

use super::options::{self, Flag};
use super::output::Style;
use crate::hosts::Wish;
use crate::placement::policy::Policy;
use crate::protocol::MemoryBinding;

#[derive(Default)]
pub struct CommandLine {
    /// The programs, which colons separate.
    pub segments: Vec<Segment>,
    /// The one being read.
    pub segment: Segment,
    /// For all programs.
    pub environment: Environment,
    pub policy: Policy,
    pub memory: MemoryBinding,
    pub input: Input,
    pub style: Style,
    pub merge_streams: bool,
    pub display: Display,
    pub dry_run: bool,
    pub universe_size: Option<u32>,
    pub prefix: Option<PathBuf>,
    /// Where to write `mpirun`'s process id.
    pub report_pid: Option<PathBuf>,
    pub app_file: Option<PathBuf>,
    pub query: Option<Query>,
}

#[derive(Default)]
pub struct Segment {
    pub count: Option<u32>,
    pub hosts: Wish,
    pub folder: Option<OsString>,
    pub path: Option<OsString>,
    pub environment: Environment,
    /// The program and its arguments.
    pub words: Vec<OsString>,
}

#[derive(Default)]
pub struct Environment {
    pub variables: Vec<(OsString, OsString)>,
    /// The only variables that ranks get from `mpirun`'s environment; by default, all.
    pub inherit_only: Option<Vec<OsString>>,
}

/// Who reads `mpirun`'s standard input.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Input {
    #[default]
    First,
    Rank(u32),
    All,
    Nobody,
}

#[derive(Clone, Copy, Default)]
pub struct Display {
    pub allocation: bool,
    pub map: bool,
    pub bindings: bool,
}

#[derive(Clone, Copy)]
pub enum Query {
    Help,
    Version,
}

impl Environment {
    /// Takes `NAME=value`, `NAME` for the value that `mpirun` has, or `PREFIX*` for all that begin so.
    pub fn export(&mut self, text: &OsStr) -> Result<()> {
        match (split_at_equals(text), text.as_bytes().strip_suffix(b"*")) {
            (Some((name, value)), _) => return self.set(name, value),
            (_, Some(start)) => {
                self.variables.extend(std::env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(start)))
            }
            _ => self.variables.extend(std::env::var_os(text).map(|value| (text.into(), value))),
        }
        Ok(())
    }

    pub fn set(&mut self, name: &OsStr, value: &OsStr) -> Result<()> {
        if name.is_empty() || name.as_bytes().contains(&b'=') {
            fail!("\"{}\" is not the name of a variable", name.display());
        }
        self.variables.push((name.into(), value.into()));
        Ok(())
    }
}

fn split_at_equals(text: &OsStr) -> Option<(&OsStr, &OsStr)> {
    let at = text.as_bytes().iter().position(|&byte| byte == b'=')?;
    Some((OsStr::from_bytes(&text.as_bytes()[..at]), OsStr::from_bytes(&text.as_bytes()[at + 1..])))
}

impl CommandLine {
    pub fn parse(arguments: &[OsString]) -> Result<Self> {
        let mut line = Self::default();
        line.read_segments(arguments)?;
        if let Some(path) = line.app_file.take() {
            line.read_app_file(&path)?;
        }
        if line.query.is_none() && line.segments.is_empty() {
            fail!("no program given; try mpirun -n 4 ./program, or mpirun --help");
        }
        Ok(line)
    }

    fn read_app_file(&mut self, path: &Path) -> Result<()> {
        // `#` starts a comment only where a shell would think so, so this does not use `text::for_each_line`.
        for (number, line) in (1..).zip(text::read(path)?.lines()) {
            let at = format_args!("{}:{number}", path.display());
            let words = shlex::split(line).context("the quotes do not match").context(at)?;
            self.read_segments(&words.into_iter().map(OsString::from).collect::<Vec<_>>()).context(at)?;
        }
        if self.app_file.is_some() {
            fail!("{} names another such file", path.display());
        }
        Ok(())
    }

    fn read_segments(&mut self, mut words: &[OsString]) -> Result<()> {
        while let [word, rest @ ..] = words
            && self.query.is_none()
        {
            if word == ":" {
                fail!("a program is missing before \":\"");
            } else if word.as_bytes().starts_with(b"-") && word != "--" {
                words = self.read_option(word, rest)?;
                continue;
            }
            let mut parts = (if word == "--" { rest } else { words }).splitn(2, |word| word == ":");
            self.segment.words =
                parts.next().filter(|words| !words.is_empty()).context("no program follows \"--\"")?.to_vec();
            self.segments.push(std::mem::take(&mut self.segment));
            words = parts.next().unwrap_or_default();
        }
        if self.segment.count.is_some() && !self.segments.is_empty() && self.app_file.is_none() {
            fail!("a program is missing after the last options");
        }
        Ok(())
    }

    /// Returns the words that follow the option's values.
    fn read_option<'a>(&mut self, word: &OsStr, rest: &'a [OsString]) -> Result<&'a [OsString]> {
        let (flag, attached) =
            find(word).context(format_args!("{} is not an option; see mpirun --help", word.display()))?;
        let mut values: Vec<&OsStr> = attached.into_iter().collect();
        let mut wanted = flag.values.split_whitespace().count();
        // Intel's launcher also takes `-genv NAME=value`.
        if let ("NAME VALUE", None, Some((name, value))) =
            (flag.values, attached, rest.first().and_then(|word| split_at_equals(word)))
        {
            return (flag.apply)(self, &[name, value]).context(word.display()).map(|()| &rest[1..]);
        }
        wanted =
            wanted.checked_sub(values.len()).context(format_args!("{}: the option takes no value", word.display()))?;
        let (own, rest) =
            rest.split_at_checked(wanted).context(format_args!("{} needs {}", word.display(), flag.values))?;
        values.extend(own.iter().map(OsString::as_os_str));
        (flag.apply)(self, &values).context(word.display())?;
        Ok(rest)
    }
}

/// The option, with one dash or two, and any value that is part of the word: `--np=4` or `-np4`.
fn find(word: &OsStr) -> Option<(&'static Flag, Option<&OsStr>)> {
    let bytes = word.as_bytes();
    let name = OsStr::from_bytes(bytes.strip_prefix(b"--").unwrap_or(&bytes[1..]));
    if let Some((name, value)) = split_at_equals(name) {
        return Some((options::named(name.to_str()?)?, Some(value)));
    }
    let name = name.to_str()?;
    let (letters, digits) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let counted = || Some((options::named(letters).filter(|flag| flag.values == "N")?, Some(OsStr::new(digits))));
    options::named(name).map(|flag| (flag, None)).or_else(counted)
}
