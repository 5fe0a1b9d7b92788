//! The skill that teaches a coding agent to use this program.

use anyhow::Result;

use super::output::Output;
use crate::domain::usage;
use crate::store::write_atomically;

pub const SKILL: &str = include_str!("../../../skill/SKILL.md");
/// Claude Code reads the first, Codex and Gemini CLI the second, and opencode both.
const FOLDERS: [&str; 2] = [".claude/skills", ".agents/skills"];

/// It goes into the home folder. In a repository, the agents that this program itself runs would find it too.
pub fn install(output: &Output) -> Result<()> {
    let home = std::env::home_dir()
        .ok_or_else(|| usage("there is no home folder; set HOME, or save the output of `skill`"))?;
    let paths = FOLDERS.map(|folder| home.join(folder).join("policy-manager/SKILL.md"));
    paths.iter().try_for_each(|path| write_atomically(path, SKILL.as_bytes()))?;
    let words = format!("Wrote {} and {}", paths[0].display(), paths[1].display());
    output.result(&serde_json::json!({"installed": paths}), words)
}
