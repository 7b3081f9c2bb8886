//! Writes one test for each program, named `programs::<chapter>::<file>`.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn entries(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).expect("a readable directory");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("a directory entry").path()).collect();
    paths.sort();
    paths
}

fn identifier(path: &Path) -> String {
    format!("r#{}", path.file_stem().unwrap_or_default().to_string_lossy().replace('-', "_"))
}

fn main() {
    println!("cargo::rerun-if-changed=programs");
    let mut tests = String::new();
    for chapter in entries(Path::new("programs")).iter().filter(|path| path.is_dir()) {
        tests += &format!("mod {} {{\n", identifier(chapter));
        for program in entries(chapter) {
            let condition = match program.extension().and_then(|extension| extension.to_str()) {
                Some("c") => "",
                Some("cpp" | "f" | "f90") => "#[cfg(feature = \"languages\")]",
                _ => continue,
            };
            let name = identifier(&program);
            tests += &format!("{condition} #[test] fn {name}() {{ super::check({program:?}) }}\n");
        }
        tests += "}\n";
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("set by cargo"));
    fs::write(out.join("programs.rs"), tests).expect("the build directory is writable");
}
