//! The folder through which an agent's `practice` command reaches us.
//!
//! The agent can read all of it, and write only to the file of requests, so it can plant no link where we write.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::propose::tools::Answer;
use crate::store::write_atomically;
use crate::text;

/// Room for a race's files, where a shell has expanded their glob.
const MAX_REQUEST_BYTES: usize = 400_000;
/// Each leaves a file and a line in the trace, so a loop of them must end somewhere.
const MOST_REQUESTS: usize = 1000;

pub struct Response {
    pub answer: Answer,
    /// The files that the request changes, each with its new content. None is for one to delete.
    pub files: Vec<(PathBuf, Option<Vec<u8>>)>,
}

pub struct Mailbox {
    pub folder: PathBuf,
    pub requests: PathBuf,
    reader: BufReader<File>,
    /// A request that is not all there yet.
    line: Vec<u8>,
    taken: usize,
}

impl Mailbox {
    pub fn open(folder: &Path) -> Result<Self> {
        let (program, requests) = (folder.join("practice"), folder.join("requests"));
        let prepare = || {
            fs::write(&program, include_str!("practice.sh"))?;
            fs::set_permissions(&program, Permissions::from_mode(0o755))?;
            fs::write(&requests, "")?;
            File::open(&requests)
        };
        let reader = BufReader::new(prepare().with_context(|| format!("cannot write to {}", folder.display()))?);
        Ok(Self { folder: folder.to_owned(), requests, reader, line: Vec::new(), taken: 0 })
    }

    /// The brief as a file, for the agent's standard input.
    pub fn brief(&self, words: &str) -> Result<File> {
        let path = self.folder.join("brief.md");
        write_atomically(&path, words.as_bytes())?;
        Ok(File::open(path)?)
    }

    /// Answers the next request, and says whether there was one.
    pub fn serve(&mut self, answer: impl FnOnce(&str) -> Response) -> Result<bool> {
        if self.taken == MOST_REQUESTS {
            return Ok(false);
        }
        let room = MAX_REQUEST_BYTES - self.line.len();
        self.reader.by_ref().take(room as u64).read_until(b'\n', &mut self.line)?;
        if !self.line.ends_with(b"\n") && self.line.len() < MAX_REQUEST_BYTES {
            return Ok(false);
        }
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned();
        if let Some((id, request)) = line.split_once(' ').and_then(|(id, rest)| Some((id.parse::<u64>().ok()?, rest))) {
            let Response { answer, files } = answer(request.trim());
            let (is_refused, words) = answer.into_parts();
            self.hand_over(id, files)?;
            if is_refused {
                write_atomically(&self.folder.join(format!("failed-{id}")), b"")?;
            }
            let words = format!("{}\n", words.trim_end());
            write_atomically(&self.folder.join(format!("answer-{id}")), words.as_bytes())?;
        }
        self.taken += 1;
        if self.taken == MOST_REQUESTS {
            self.close()?;
        }
        Ok(true)
    }

    /// Leaves a script with which `practice` puts the files in place. It runs in the sandbox, where a link can do no harm.
    fn hand_over(&self, id: u64, files: Vec<(PathBuf, Option<Vec<u8>>)>) -> Result<()> {
        let (mut script, quoted) = (String::new(), |path: &Path| text::shell_quote(&path.to_string_lossy()));
        for (number, (path, content)) in files.into_iter().enumerate() {
            let (source, folder) = (self.folder.join(format!("file-{id}-{number}")), path.parent().unwrap_or(&path));
            script += &match content {
                Some(content) => {
                    fs::write(&source, content)?;
                    format!("mkdir -p {} && cat {} >{}\n", quoted(folder), quoted(&source), quoted(&path))
                }
                None => format!("rm -f {}\n", quoted(&path)),
            };
        }
        if script.is_empty() {
            Ok(())
        } else {
            write_atomically(&self.folder.join(format!("files-{id}")), script.as_bytes())
        }
    }

    /// Makes `practice` fail at once from now on.
    pub fn close(&self) -> Result<()> {
        write_atomically(&self.folder.join("closed"), b"")
    }
}
