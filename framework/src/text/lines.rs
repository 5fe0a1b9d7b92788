//! Lines of text, for the readers to which they matter.

use std::borrow::Cow;

use anyhow::{Result, ensure};

/// The same lines, whichever system wrote them. Binary data is refused, or it would pass for a log or a page.
pub fn plain_lines(text: &str) -> Result<Cow<'_, str>> {
    ensure!(!text.contains('\0'), "it holds NUL bytes, so it is not UTF-8 text; save it as UTF-8");
    // A log with a stray byte here and there is still worth reading.
    let unreadable = text.matches(char::REPLACEMENT_CHARACTER).count();
    ensure!(unreadable <= 1 + text.chars().count() / 10, "much of it is not UTF-8 text; save it as UTF-8");
    if !text.contains('\r') && !text.contains('\u{FEFF}') {
        return Ok(text.into());
    }
    let mut plain = String::with_capacity(text.len() + 1);
    for line in text.split("\r\n").flat_map(|lines| lines.split(['\r', '\n'])) {
        // Appending from PowerShell or joining files leaves a mark at the start of later lines.
        plain.extend([line.strip_prefix('\u{FEFF}').unwrap_or(line), "\n"]);
    }
    plain.pop();
    Ok(plain.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::decode;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn every_way_of_saving_reads_alike(text in "[a-zé😀{}\n]{0,40}", ending in "\n|\r\n|\r|\r\n\u{FEFF}") {
            let lines = text.replace('\n', &ending);
            let marked = format!("\u{FEFF}{lines}");
            let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [lines.into_bytes(), marked.into_bytes(), little, big] {
                prop_assert_eq!(&plain_lines(&decode(&bytes)).unwrap().into_owned(), &text);
            }
        }

        #[test]
        fn random_bytes_are_not_text(bytes in prop::collection::vec(1..=255u8, 100..200)) {
            prop_assert!(plain_lines(&decode(&bytes)).is_err());
        }
    }
}
