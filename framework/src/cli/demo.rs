//! `demo`: the real loop on a bundled bot, told as it happens.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::Demo;
use super::output::Output;
use super::{Open, records};
use crate::domain::{Outcome, Record, usage};
use crate::engine::{CycleOptions, evolve};
use crate::line::{current_bot, current_week};
use crate::project::scaffold;
use crate::repo::Repo;
use crate::strength::play;
use crate::text;

const HELD_OUT_GAMES: usize = 200;
/// Short searches, so that the bot is seen to improve commit by commit.
const GENERATIONS: usize = 4;
const CYCLES: u64 = 3;

pub fn demo(Demo { dir, example, seed }: Demo, open: Open, output: &Output) -> Result<()> {
    let dir = new_folder(dir)?;
    scaffold(&dir, &example, &example, None)?;
    let first_draft = Repo::create(&dir)?.commit_working_tree(&format!("Add a first draft of the {example} bot\n"))?;
    let project = &open(&dir)?;
    let mut game = project.game(None)?;
    game.tune.generations = GENERATIONS;
    let dir = project.repo.root().to_string_lossy();
    output.words(&format!(
        "Evolving {example} in {dir}\nThis uses `tune` mode: a numeric search over the bot's constants, with no language model.\n"
    ))?;

    // Both measurements play the same seeds, which no search or trial ever sees.
    let seed = seed.or_fresh();
    let before = play(project, &game, first_draft, HELD_OUT_GAMES, seed, &[])?;
    output.words(&format!("\nThe first draft: {before}"))?;
    let is_merged = |record: &Record| record.outcome == Some(Outcome::Merged);
    let mut attempts = Vec::new();
    for cycle in 0..CYCLES {
        let options = CycleOptions { seed: Some(seed.wrapping_add(cycle)), ..CycleOptions::default() };
        let done = evolve(project, &game, options)?.own;
        done.error.map_or(Ok(()), Err)?;
        output.words(&format!("\n{}", records::outcome(&done.record)))?;
        attempts.push(done.record);
        // After a rejection the search takes twice the games, which is more than a demo should ask.
        if attempts.windows(2).any(|pair| is_merged(&pair[0]) && !is_merged(&pair[1])) {
            break;
        }
    }
    let evolved = current_bot(project, &game)?;
    let after = play(project, &game, evolved, HELD_OUT_GAMES, seed, &[])?;

    let (diff, branch) = (project.repo.patch(first_draft, evolved)?, current_week(project, &game)?);
    let ratio = (before.mean > 0.0).then(|| format!(", {:.1} times the first draft", after.mean / before.mean));
    let ratio = ratio.unwrap_or_default();
    let words = format!(
        "\n{diff}\nOn held-out seeds, which took no part in choosing these changes:\n  before  {before}\n  after   {after}{ratio}\n\n\
         The commits are on {branch}. To go on with a model, which can change the code too:\n\n  cd {folder}\n  \
         printf '[model]\\nprovider = \"anthropic\"\\nname = \"claude-sonnet-5-5\"\\n' > policy-manager.toml\n  \
         export ANTHROPIC_API_KEY=...\n  policy-manager run --cycles 5\n\n\
         For a local model, use provider = \"openai-compatible\" with its `name` and `base_url` (docs/models.md).\n\n\
         To see all this in a browser:\n\n  policy-manager serve --read-only --repo {folder}",
        folder = text::shell_quote(&dir)
    );
    output.result(&json!({"before": before, "after": after, "dir": dir, "mode": game.mode, "branch": branch, "diff": diff, "attempts": attempts}), words)
}

fn new_folder(wanted: Option<PathBuf>) -> Result<PathBuf> {
    let Some(folder) = wanted else {
        let made = tempfile::TempDir::with_prefix("policy-manager-demo-");
        return Ok(made.context("cannot make a temporary folder; give --dir")?.keep());
    };
    let is_free = !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, usage(format!("{} is not empty; give --dir a new or empty folder", folder.display())));
    Ok(folder)
}
