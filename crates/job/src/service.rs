//! What a rank can ask of `mpirun` itself: to start another job, or to keep a name.

use std::env;
use std::ffi::OsString;

use serde::{Deserialize, Serialize};

/// The answer to each is a port's name, or empty.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Service {
    /// Answered with what the new job's rank 0 puts under [`PORT_KEY`]. The folder and the environment are the asker's.
    Spawn {
        programs: Vec<Program>,
        folder: OsString,
        environment: Vec<(OsString, OsString)>,
    },
    Publish {
        service: String,
        port: String,
    },
    Unpublish {
        service: String,
        port: String,
    },
    LookUp {
        service: String,
    },
}

pub const PORT_KEY: &str = "port";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    /// Its name, then its arguments.
    pub words: Vec<OsString>,
    pub count: u32,
    /// As for `--host`.
    pub hosts: Option<String>,
    pub host_file: Option<OsString>,
    pub folder: Option<OsString>,
    /// Folders to look in before `PATH`.
    pub path: Option<OsString>,
    /// Each `NAME=value`.
    pub variables: Vec<OsString>,
}

/// Where the root that spawned a job is, seen from the job's rank 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parents {
    OnThisHost,
    OnAnotherHost,
}

impl Parents {
    const VARIABLE: &str = "RANKWIRE_PARENTS";

    /// The variable that tells the ranks of a job. It names the job, so programs that inherit it are not misled.
    pub fn variable(self, job_id: u64) -> (OsString, OsString) {
        (Self::VARIABLE.into(), format!("{job_id:x}:{}", self as u8).into())
    }

    /// `None` if the job was not spawned.
    pub fn of(job_id: u64) -> Option<Self> {
        let value = env::var_os(Self::VARIABLE)?;
        [Self::OnThisHost, Self::OnAnotherHost].into_iter().find(|parents| parents.variable(job_id).1 == value)
    }
}
