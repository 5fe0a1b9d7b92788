//! Turns a file into text, however an editor or a shell saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};

/// Reads and [`decode`]s a file of at most `limit_mib` MiB. Errors name the file.
pub fn read_file(path: &Path, limit_mib: u64) -> Result<String> {
    let read = || {
        let limit = limit_mib << 20;
        let too_large = || anyhow!("it is larger than the limit of {limit_mib} MiB; trim it and try again");
        let file = File::open(path)?;
        ensure!(file.metadata()?.len() <= limit, too_large());
        // A pipe has no length, so the limit is also applied while reading.
        let mut bytes = Vec::new();
        file.take(limit + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= limit, too_large());
        decode(&bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark, and ends every line with LF.
///
/// A character cut in half at the very end is dropped, because that is how the log of a killed game ends.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let text = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => bail!("it is UTF-32; save it as UTF-8"),
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, _, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, _, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => utf8(bytes)?,
    };
    ensure!(!text.contains('\0'), "it holds NUL bytes, so it is not text; save it as UTF-8 text");
    if !text.contains('\r') && !text.contains('\u{FEFF}') {
        return Ok(text);
    }
    // Appending from PowerShell or joining files leaves a mark at the start of later lines too.
    Ok(text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{FEFF}", "\n"))
}

fn utf8(bytes: &[u8]) -> Result<String> {
    let error = match std::str::from_utf8(bytes) {
        Ok(text) => return Ok(text.to_owned()),
        Err(error) => error,
    };
    let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
    let line = valid.matches('\n').count() + 1;
    ensure!(error.error_len().is_none(), "line {line} is neither UTF-8 nor UTF-16; save the file as UTF-8");
    Ok(valid.into_owned())
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let mut units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    units.pop_if(|last| (0xD800..0xDC00).contains(last));
    String::from_utf16(&units).map_err(|_| anyhow!("it is damaged UTF-16; save it as UTF-8"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_legacy_code_page_is_refused_with_its_line() {
        let error = decode(b"a\ncaf\xE9 noir\n").unwrap_err().to_string();
        assert!(error.contains("line 2") && error.contains("UTF-8"), "{error}");
    }

    #[test]
    fn a_character_torn_at_the_end_is_dropped() {
        assert_eq!(decode(&"ok é".as_bytes()[..4]).unwrap(), "ok ");
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn every_way_of_saving_reads_alike(text in "[a-z]{2}[a-zé😀{}\n]{0,40}", mark: bool, crlf: bool) {
            let lines = if crlf { text.replace('\n', "\r\n") } else { text.clone() };
            let saved = format!("{}{lines}", if mark { "\u{FEFF}" } else { "" });
            let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [saved.into_bytes(), little, big] {
                prop_assert_eq!(&decode(&bytes).unwrap(), &text);
            }
        }

        #[test]
        fn any_bytes_give_clean_text_or_an_error(bytes: Vec<u8>) {
            prop_assert!(decode(&bytes).map_or(true, |text| !text.contains(['\0', '\r'])));
        }
    }
}
