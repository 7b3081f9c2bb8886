//! The registry of settings, and its reference page.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use rankwire_job::settings::{self, ALL, Value};

#[test]
fn the_reference_page_lists_the_registry() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/settings.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let heading = "| Name | Type | Default | Meaning | Other names |\n|---|---|---|---|---|\n";
    let mut expected = page[..page.find(heading).unwrap() + heading.len()].to_owned();
    let code = |text: &str| if text.is_empty() { String::new() } else { format!("`{text}`") };
    for entry in ALL {
        let aliases = entry.aliases.iter().map(|alias| code(alias)).collect::<Vec<_>>().join(", ");
        expected += &format!(
            "| `{}` | {} | {} | {} | {aliases} |\n",
            entry.name(),
            entry.kind,
            code(entry.default),
            entry.help()
        );
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == expected, "run UPDATE_DOCS=1 cargo test -p rankwire-job");
}

#[test]
fn every_default_is_valid_and_every_name_means_one_setting() {
    let mut names = HashSet::new();
    for entry in ALL {
        entry.set(entry.default).unwrap();
        for name in entry.aliases.iter().map(|alias| alias.to_string()).chain([entry.name()]) {
            assert_eq!(settings::find(&name.to_uppercase()).unwrap().variable, entry.variable);
            assert!(names.insert(name.to_lowercase()), "{name}");
        }
    }
}

#[test]
fn values_are_read_as_people_write_them() {
    assert_eq!(usize::parse("64 KiB"), Ok(65536));
    assert_eq!(bool::parse("True"), Ok(true));
    assert_eq!(Duration::parse("0.25"), Ok(Duration::from_millis(250)));
    assert_eq!(Option::<u32>::parse(""), Ok(None));
    assert_eq!(Vec::<String>::parse("a, b,"), Ok(vec!["a".into(), "b".into()]));
    assert!(usize::parse("99999999999999999G").is_err());
    assert!(["-1", "nan", "1e99"].iter().all(|text| Duration::parse(text).is_err()));
}
