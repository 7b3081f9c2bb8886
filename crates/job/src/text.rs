//! The small text files that users write: settings, host files, rank files.

use std::path::Path;

use crate::{Context, Result};

/// The text of a file, with `\n` for every line end and plain spaces for no-break ones. It is UTF-8, or UTF-16 with a byte-order mark.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).context(format_args!("cannot read {}", path.display()))?;
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        bytes => String::from_utf8_lossy(bytes).into_owned(),
    };
    Ok(text.replace('\u{feff}', "").replace('\u{a0}', " ").replace("\r\n", "\n").replace('\r', "\n"))
}

/// Calls `parse` on each line that is more than a `#` comment, and puts the file's name and the line's number in
/// front of its complaint.
pub fn for_each_line(path: &Path, text: &str, mut parse: impl FnMut(&str) -> Result<()>) -> Result<()> {
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.split('#').next().unwrap_or_default().trim();
        if !line.is_empty() {
            parse(line).context(format_args!("{}:{number}", path.display()))?;
        }
    }
    Ok(())
}
