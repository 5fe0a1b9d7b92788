//! A pull request's description: the verdict first, so that a reviewer can judge it in half a minute.

use super::is_reviewed;
use crate::config::GameConfig;
use crate::domain::{AttemptId, ExperimentReport, Kind, Record, SideReport, TrialReport, describe_elo};
use crate::text;

/// Finds this attempt's pull request again after a lost reply.
pub fn mark(attempt_id: &AttemptId) -> String {
    format!("<!-- policy-manager attempt {attempt_id} -->")
}

pub fn pull_body(record: &Record, game: &GameConfig) -> String {
    let quoted =
        |title: &str, words: &str| Some(format!("**{title}**\n> {}", plain(words))).filter(|_| !words.is_empty());
    let warnings: Vec<String> = record.all_warnings().map(|warning| format!("- {}", plain(warning))).collect();
    let repeat = |command| format!("To repeat the trial, after `git fetch`:\n\n```sh\n{command}\n```");
    let how_to_admit = "Approve this to let it into live games, where your harness runs it. It then stays open, and is merged \
                        if they show it to be better, or closed if not. To merge it yourself skips the experiment. Close it to \
                        reject it, or request changes to have the model revise it. A comment that starts with `/approve`, \
                        `/reject` or `/revise` does the same.";
    let how_to_review = "Approve or merge this to land it, close it to reject it, or request changes to have the model revise it. \
                         A comment that starts with `/approve`, `/reject` or `/revise` does the same. \
                         Do not update the branch yourself: it is rebased and measured again when need be.";
    let how_to_graduate = "Approve or merge this to land it. Until then the bot keeps these changes, and a later week's offer \
                           replaces this one. **To close it sends the bot back to base.** A comment that starts with `/approve` \
                           or `/reject` does the same.";
    let instructions = match record.kind {
        Kind::Graduation => how_to_graduate,
        _ if record.needs_games() => how_to_admit,
        _ => how_to_review,
    };
    let parts = [
        Some(verdict(record)),
        quoted("Biggest mistake", &record.biggest_mistake),
        quoted("The change", &record.summary),
        record.search.as_ref().and_then(|search| quoted("Constants that mattered", &search.what_mattered()?)),
        Some(facts(record, game)),
        Some(format!("**Warnings**\n{}", warnings.join("\n"))).filter(|_| !warnings.is_empty()),
        record.compare_command().map(repeat),
        is_reviewed(record.kind, game).then(|| instructions.to_owned()),
        Some(mark(&record.id)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn verdict(record: &Record) -> String {
    if let Some(report) = &record.experiment {
        let headline = if report.kept { format!("Kept: {}", report.describe()) } else { "Not measured yet".to_owned() };
        return format!("### {headline}\n\n{}", ExperimentReport::CAVEAT);
    }
    let Some(trial) = &record.trial else {
        return match &record.reverts {
Some(id) => format!("### Revert of attempt {id}"),
            _ if record.kind == Kind::Promotion => {
                "### Lessons for the shared wiki\n\nEvery game's prompt will include them. The diff has their evidence."
                    .to_owned()
            }
            _ if record.kind == Kind::Graduation => {
                "### The changes that base lacks\n\nEach passed its gate, on live games. This game cannot be given a trial against base."
                    .to_owned()
            }
            _ => "### Not measured\n\nThe checks passed, and `gate = \"none\"` asks for no more.".to_owned(),
        };
    };
    let games = format!("{} games ({} pairs)", trial.games_played(), trial.pairs);
    let gain = format!("{} a game", trial.scale.show(trial.gain));
    let headline = match (&trial.cause, trial.gain_low.zip(trial.gain_high)) {
        _ if record.notes_only => {
            return format!("### Notes only\n\nOnly Markdown changed, and the bot played identically in {games}.");
        }
        (Some(cause), _) => format!("it {cause}, over {games}"),
        (_, Some((low, high))) => {
            format!("{gain}, 95% interval {} to {}, over {games}", trial.scale.show(low), trial.scale.show(high))
        }
        (_, None) => format!("{gain} in a deterministic game, so there is no interval"),
    };
    let (verdict, caveat) = match trial.no_worse.filter(|_| !record.claims_a_gain()) {
        Some(margin) => ("No worse", format!("It was shown to do better than {} a game.", trial.scale.show(-margin))),
        None if !record.claims_a_gain() => {
            ("Not shown to differ from base", "Each of its changes passed a trial of its own.".to_owned())
        }
        None => ("Better", "These games chose the edit, so the gain is optimistic.".to_owned()),
    };
    let elo = trial.elo.map(|elo| format!("That is {}. ", describe_elo(&elo))).unwrap_or_default();

    format!("### {verdict}: {headline}\n\n{elo}{caveat}\n\n{}", sides(trial))
}

fn sides(trial: &TrialReport) -> String {
    let row = |name: &str, side: &SideReport| {
        let mean = text::figure_or_none(side.mean);
        format!("| {name} | {mean} | {} | {} |", side.failures, text::figure(side.seconds_per_game))
    };
    let table = |title: &str, rows: Vec<(&str, [String; 2])>| {
        let rows: String =
            rows.iter().map(|(name, [before, after])| format!("\n| {} | {before} | {after} |", plain(name))).collect();
        if rows.is_empty() { rows } else { format!("\n\n| {title} | Before | After |\n|---|--:|--:|{rows}") }
    };
    let (opponents, cut) = trial.opponents_shown();
    format!(
        "| | Mean score | Failures | Seconds a game |\n|---|--:|--:|--:|\n{}\n{}{}{}{}",
        row("Before", &trial.parent),
        row("After", &trial.candidate),
        table("Against", opponents.iter().map(|against| (&*against.opponent, against.figures())).collect()),
        cut.map(|words| format!("\n\n{words}")).unwrap_or_default(),
        table("Also measured", trial.other_figures())
    )
}

fn facts(record: &Record, game: &GameConfig) -> String {
    let checks = game.build.iter().chain(&game.checks).filter(|_| record.kind != Kind::Promotion);
    let listed = |items: Vec<&String>| {
        if items.is_empty() {
            "none".to_owned()
        } else {
            items.iter().take(20).map(|item| code(item)).collect::<Vec<_>>().join(", ")
        }
    };
    let score = record.game_score.map(|score| format!(", which scored {}", text::figure(score))).unwrap_or_default();
    format!(
        "- **Files:** {} ({:+} bytes)\n- **Checks passed:** {}\n- **Made by:** {}\n- **From game:** {}{score}",
        listed(record.files_changed.iter().collect()),
        record.bytes_added,
        listed(checks.collect()),
        plain(&record.spending()),
        code(&record.game_id)
    )
}

/// Outside words as one line of Markdown that shows as written, and does nothing.
pub fn plain(words: &str) -> String {
    let mut markdown = String::new();
    let words = text::inert(&text::one_line(words, 2000));
    for (at, c) in words.char_indices() {
        let is_inside_word =
            || words[..at].ends_with(char::is_alphanumeric) && words[at + 1..].starts_with(char::is_alphanumeric);
        let opens_block = || words[..at].chars().all(|before| before.is_ascii_digit()) && "-+=#>.)".contains(c);
        match c {
            '<' => markdown += "&lt;",
            '&' => markdown += "&amp;",
            '_' if is_inside_word() => markdown.push(c),
            _ if "\\`*_[]|~$".contains(c) || opens_block() => markdown.extend(['\\', c]),
            _ => markdown.push(c),
        }
    }
    markdown
}

fn code(words: &str) -> String {
    format!("`{}`", text::inert(&text::one_line(words, 200)).replace('`', "'"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_markup_is_shown_and_not_obeyed() {
        assert_eq!(
            plain("# Hi\n\n</details><!-- ![x](y) `a` &#64;me | MAX_DEPTH _b_ $1 @you"),
            r"\# Hi &lt;/details>&lt;!-- !\[x\](y) \`a\` &amp;# 64;me \| MAX_DEPTH \_b\_ \$1 @ you"
        );
    }
}
