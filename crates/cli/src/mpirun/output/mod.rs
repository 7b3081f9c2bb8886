//! Writes the ranks' output and `mpirun`'s own messages. It has a thread to itself, so that a reader who stalls
//! holds up the ranks, but neither signals nor the time limit.

mod lines;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use rankwire_job::{Context, Result};
use rankwire_os::{host, terminal};

use self::lines::Lines;
use super::head::Event;
use crate::protocol::{RankId, Source, Stream};

/// Beyond this many, output files are closed and opened again as they are needed.
const OPEN_FILES: usize = 256;

/// Each pair is for the standard output and the standard error.
#[derive(Clone, Default)]
pub struct Style {
    pub label: Option<Label>,
    pub timestamps: bool,
    pub files: [Option<Files>; 2],
    /// Whether what goes to a file goes nowhere else.
    pub only_files: [bool; 2],
}

#[derive(Clone)]
pub enum Label {
    Tag,
    Rank,
    /// Hydra's, with `%r` for the rank.
    Pattern(String),
}

#[derive(Clone)]
pub enum Files {
    Folder(PathBuf),
    Stem(PathBuf),
    Pattern(String),
}

impl Style {
    pub fn redirect(&mut self, stream: usize, pattern: &str) {
        (self.files[stream], self.only_files[stream]) = (Some(Files::Pattern(pattern.into())), true);
    }

    fn prefix(&self, (who, stream): Source) -> String {
        let time = if self.timestamps { format!("[{}]", host::time_of_day()) } else { String::new() };
        match &self.label {
            Some(Label::Tag) => format!("{time}[{},{}]<{}>:", who.job + 1, who.rank, name(stream)),
            Some(Label::Rank) => format!("{time}[{}]<{}>:", who.rank, name(stream)),
            Some(Label::Pattern(pattern)) => time + &expand(pattern, who),
            None if self.timestamps => format!("{time}<{}>:", name(stream)),
            None => time,
        }
    }
}

fn name(stream: Stream) -> &'static str {
    ["stdout", "stderr"][stream as usize]
}

fn expand(pattern: &str, who: RankId) -> String {
    pattern.replace("%r", &who.rank.to_string()).replace("%g", &who.job.to_string())
}

impl Files {
    fn path(&self, (who, stream): Source) -> PathBuf {
        let (job, rank) = (who.job + 1, who.rank);
        match self {
            Self::Folder(folder) => folder.join(format!("{job}/rank.{rank}/{}", name(stream))),
            Self::Stem(stem) => {
                let mut path = stem.clone().into_os_string();
                path.push(format!(".{job}.{rank}.{}", &name(stream)[3..]));
                path.into()
            }
            Self::Pattern(pattern) => expand(pattern, who).into(),
        }
    }
}

pub enum Item {
    /// From a daemon; empty when the stream ends.
    Output(u32, Source, Vec<u8>),
    /// Lines of `mpirun`'s own.
    Message(Stream, String),
}

pub struct Writer {
    style: Style,
    lines: [Lines<RankId>; 2],
    /// For each stream: whose line is unfinished.
    unfinished: [Option<RankId>; 2],
    open: HashMap<PathBuf, File>,
    created: HashSet<PathBuf>,
    /// Stands still while writing, so that a slow reader does not make lines look stale.
    clock: Duration,
    events: Sender<Event>,
}

impl Writer {
    pub fn new(style: Style, events: Sender<Event>) -> Self {
        let (lines, open, created) = ([Lines::new(), Lines::new()], HashMap::new(), HashSet::new());
        Self { style, lines, unfinished: [None; 2], open, created, clock: Duration::ZERO, events }
    }

    /// Runs until the sender is dropped.
    pub fn run(mut self, items: &Receiver<Item>) {
        loop {
            let deadline = self.lines.iter().filter_map(Lines::deadline).min();
            let began = Instant::now();
            let item = items.recv_timeout(deadline.map_or(Duration::MAX, |due| due.saturating_sub(self.clock)));
            self.clock += began.elapsed();
            match item {
                Ok(Item::Output(daemon, source, bytes)) => {
                    self.accept(source, &bytes);
                    if !bytes.is_empty() {
                        let _ = self.events.send(Event::Written { daemon, bytes: bytes.len() });
                    }
                }
                Ok(Item::Message(stream, text)) => {
                    let start = if self.unfinished[stream as usize].take().is_some() { "\n" } else { "" };
                    self.write(stream, format!("{start}{text}\n").as_bytes());
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            for stream in [Stream::Out, Stream::Error] {
                let pieces = self.lines[stream as usize].release(self.clock);
                self.show(stream, pieces);
            }
        }
        for stream in [Stream::Out, Stream::Error] {
            let pieces = self.lines[stream as usize].finish();
            self.show(stream, pieces);
        }
        let _ = self.events.send(Event::AllWritten);
    }

    fn accept(&mut self, source @ (who, stream): Source, bytes: &[u8]) {
        if let Some(path) = self.style.files[stream as usize].as_ref().map(|files| files.path(source)) {
            if let Err(error) = self.append(&path, bytes).context(format_args!("cannot write {}", path.display())) {
                let _ = self.events.send(Event::CannotWrite(Some(error)));
            }
            if self.style.only_files[stream as usize] {
                return;
            }
        }
        self.lines[stream as usize].add(who, bytes, self.clock);
    }

    fn append(&mut self, path: &PathBuf, bytes: &[u8]) -> Result<()> {
        if !self.open.contains_key(path) {
            if self.open.len() == OPEN_FILES {
                self.open.clear();
            }
            let file = if self.created.insert(path.clone()) {
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                File::create(path)?
            } else {
                File::options().append(true).open(path)?
            };
            self.open.insert(path.clone(), file);
        }
        Ok((&self.open[path]).write_all(bytes)?)
    }

    fn show(&mut self, stream: Stream, pieces: Vec<(RankId, Vec<u8>)>) {
        let mut text = Vec::new();
        for (who, bytes) in pieces {
            let prefix = self.style.prefix((who, stream));
            let unfinished =
                std::mem::replace(&mut self.unfinished[stream as usize], (!bytes.ends_with(b"\n")).then_some(who));
            if prefix.is_empty() {
                text.extend(bytes);
                continue;
            }
            if unfinished.is_some_and(|other| other != who) {
                text.push(b'\n');
            }
            for (number, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
                if number > 0 || unfinished != Some(who) {
                    text.extend(prefix.as_bytes());
                }
                text.extend(line);
            }
        }
        self.write(stream, &text);
    }

    fn write(&self, stream: Stream, bytes: &[u8]) {
        let written = match stream {
            Stream::Out => terminal::write_all(io::stdout(), bytes),
            Stream::Error => terminal::write_all(io::stderr(), bytes),
        };
        if let Err(error) = written {
            let is_mistake = error.kind() != io::ErrorKind::BrokenPipe;
            let error = Err::<(), _>(error).context(format_args!("cannot write to {}", name(stream))).err();
            let _ = self.events.send(Event::CannotWrite(error.filter(|_| is_mistake)));
        }
    }
}
