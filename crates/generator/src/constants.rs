//! Reads `constants.txt`.

use std::sync::LazyLock;

use crate::kinds::HANDLES;

/// A C ABI, in the order of the table's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Standard,
    Mpich,
    OpenMpi,
}

impl Flavor {
    pub const ALL: [Self; 3] = [Self::Standard, Self::Mpich, Self::OpenMpi];

    pub fn name(self) -> &'static str {
        match self {
            Self::Standard => "standard",
            Self::Mpich => "mpich",
            Self::OpenMpi => "openmpi",
        }
    }

    /// Where its library is installed.
    pub fn directory(self) -> &'static str {
        match self {
            Self::Standard => "lib",
            Self::Mpich => "lib/rankwire/mpich",
            Self::OpenMpi => "lib/rankwire/openmpi",
        }
    }

    pub fn soname(self) -> &'static str {
        match self {
            Self::Standard => "libmpi_abi.so.1",
            Self::Mpich => "libmpi.so.12",
            Self::OpenMpi => "libmpi.so.40",
        }
    }
}

pub struct Domain {
    pub name: &'static str,
    pub constants: Vec<Constant>,
}

pub struct Constant {
    pub name: &'static str,
    cells: Vec<&'static str>,
}

static DOMAINS: LazyLock<Vec<Domain>> = LazyLock::new(|| {
    let mut domains: Vec<Domain> = Vec::new();
    for row in crate::rows(include_str!("../tables/constants.txt")) {
        if let Some(name) = row.strip_prefix('[') {
            domains.push(Domain { name: name.trim_end_matches(']'), constants: Vec::new() });
        } else {
            let mut cells = row.split_whitespace();
            let constant = Constant { name: cells.next().expect("a name"), cells: cells.collect() };
            domains.last_mut().expect("a section").constants.push(constant);
        }
    }
    domains
});

pub fn domains() -> &'static [Domain] {
    &DOMAINS
}

pub fn named(name: &str) -> &'static Constant {
    let mut constants = domains().iter().flat_map(|domain| &domain.constants);
    constants.find(|constant| constant.name == name).unwrap_or_else(|| panic!("constants.txt has no {name}"))
}

impl Domain {
    /// The C type, if the constants are handles.
    pub fn handle_type(&self) -> Option<&'static str> {
        HANDLES.iter().find(|handle| handle.0 == self.name).map(|handle| handle.1)
    }

    /// Whether the constants are addresses that only C knows by value.
    pub fn holds_addresses(&self) -> bool {
        matches!(self.name, "buffer" | "status" | "array" | "pvar")
    }
}

impl Constant {
    pub fn value(&self, flavor: Flavor) -> Option<i64> {
        let cell = self.cells[flavor as usize].trim_matches(['(', ')']);
        let parsed = match cell.strip_prefix("0x") {
            _ if cell == "-" => return None,
            // MPICH's handles are ints, some of them negative.
            Some(digits) => u32::from_str_radix(digits, 16).map(|bits| i64::from(bits as i32)),
            None => cell.parse(),
        };
        Some(parsed.unwrap_or_else(|_| panic!("constants.txt: {}: \"{cell}\" is not a number", self.name)))
    }

    /// The value by which the library itself knows the constant.
    pub fn standard(&self) -> i64 {
        self.value(Flavor::Standard).expect("every constant has a value inside")
    }

    /// The value, if that ABI's headers define one.
    pub fn published(&self, flavor: Flavor) -> Option<i64> {
        self.value(flavor).filter(|_| !self.cells[flavor as usize].starts_with('('))
    }

    /// The object whose address is this handle in Open MPI.
    pub fn symbol(&self) -> Option<&'static str> {
        self.cells.get(3).copied().filter(|&cell| cell != "-")
    }

    pub(crate) fn short_name(&self) -> &'static str {
        self.name.split_once('_').expect("a prefix").1
    }
}
