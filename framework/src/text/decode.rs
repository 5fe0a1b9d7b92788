//! Turns bytes into text.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

/// Reads and [`decode`]s a file of at most `limit_mib` MiB. Errors name the file.
pub fn read_file(path: &Path, limit_mib: u64) -> Result<String> {
    let read = || {
        let limit = limit_mib << 20;
        let too_large = || anyhow!("it is larger than the limit of {limit_mib} MiB; trim it and try again");
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        ensure!(length <= limit, too_large());
        // A pipe has no length, so the limit is also applied while reading.
        let mut bytes = Vec::with_capacity(length as usize);
        file.take(limit + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= limit, too_large());
        Ok(decode(&bytes).into_owned())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// UTF-8, unless a byte-order mark says UTF-16. What cannot be read becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
