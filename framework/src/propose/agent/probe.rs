//! Sees whether an agent's program starts in the sandbox. It gets no network, no key and no brief, so that is free.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use regex::Regex;

use super::mailbox::Mailbox;
use super::process::{Finished, Launch, wait};
use crate::checkout::{Builder, Checkout};
use crate::config::AgentConfig;
use crate::domain::usage;
use crate::sandbox::Ending;
use crate::text;

const PATIENCE: Duration = Duration::from_secs(30);

/// Runs the agent's `--version`, and says what was found.
pub fn probe_agent(builder: &Builder, agent: &AgentConfig, parent: &Checkout) -> Result<String> {
    let Some((program, script)) = program_of(&agent.command) else {
        return Ok("not tried, since its command does not start with a program".to_owned());
    };
    let lent = builder.lend(&parent.snapshot, parent)?;
    let mailbox = Mailbox::open(&lent.spare_folder)?;
    mailbox.close()?;
    let read_script = script
        .map(|script| format!("head -c 1 {script} >/dev/null 2>&1 || {{ echo cannot read {script} >&2; exit 127; }}\n"))
        .unwrap_or_default();
    let command = &format!("{read_script}{program} --version");
    let launch =
        Launch { agent, command, input: mailbox.brief("")?, variables: BTreeMap::new(), network: false, gateway: None };
    let Finished { ending, output, errors } = wait(launch.start(builder, &lent, &mailbox)?, PATIENCE, None)?;
    let errors = text::last_words(&errors);
    match ending {
        Ending::Exited(0) => Ok(format!("{program} starts in the sandbox: {}", text::one_line(&output, 60))),
        // It has the lowest priority, so on a busy machine this is no sign of trouble.
        Ending::TimedOut(_) => Ok(format!("{program} starts in the sandbox, but slowly: `--version` {ending}")),
        // A program of the user's own need not know `--version`.
        _ if agent.preset.is_none() && !matches!(ending, Ending::Exited(126 | 127)) => {
            Ok(format!("{program} starts in the sandbox"))
        }
        _ => Err(usage(format!("{program} does not start in the sandbox: it {ending}: {errors}. {NOT_FOUND}"))),
    }
}

pub const NOT_FOUND: &str = "Install it and put it on PATH, or give its full path in `agent.command`; list any folder \
that it loads from in `sandbox.read`";

/// The first program of a command, and the script that follows it, if one does. Both keep their quotes.
fn program_of(command: &str) -> Option<(&str, Option<&str>)> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let word = r#"(?:'[^']*'|"[^"$]*"|[\w./+@:-])+"#;
        let pattern = format!(r"^\s*(?:(?:\w+={word}|exec|env)\s+)*({word})(?:[ \t]+({word}))?(?:[\s;&|<>]|$)");
        Regex::new(&pattern).expect("a valid pattern")
    });
    let found = START.captures(command)?;
    let is_script =
        |word: &&str| [".sh", ".py", ".js"].iter().any(|end| word.trim_end_matches(['\'', '"']).ends_with(end));
    Some((found.get(1)?.as_str(), found.get(2).map(|word| word.as_str()).filter(is_script)))
}
