//! Checks everything that a run needs, by doing it. No branch moves and no tokens are spent.

mod agent;
mod budget;
mod constants;
mod forge;
mod game;

mod live;
mod play;
mod workers;

use anyhow::Result;
use serde::Serialize;

pub use self::constants::GUESS_ADVICE;
use crate::config::{ModelConfig, game_names};
use crate::domain::Fault;
use crate::line::{base_name, base_tip};
use crate::project::Project;
use crate::repo::short;
use crate::text;

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    Warning,
    Failure,
    /// A failure that is mended in a config file.
    Misconfigured,
}

#[derive(Serialize)]
pub struct Finding {
    pub level: Level,
    /// None for what holds for the whole repository.
    pub game: Option<String>,
    pub topic: &'static str,
    pub message: String,
}

struct Findings {
    list: Vec<Finding>,
    game: Option<String>,
}

impl Findings {
    fn add(&mut self, level: Level, topic: &'static str, message: impl Into<String>) {
        self.list.push(Finding { level, game: self.game.clone(), topic, message: message.into() });
    }

    fn ok(&mut self, topic: &'static str, message: impl Into<String>) {
        self.add(Level::Ok, topic, message);
    }

    fn warn(&mut self, topic: &'static str, message: impl Into<String>) {
        self.add(Level::Warning, topic, message);
    }

    /// The value, or None after noting why there is none.
    fn unless_failed<T>(&mut self, topic: &'static str, result: Result<T>) -> Option<T> {
        let level = |error: &_| if Fault::is_usage(error) { Level::Misconfigured } else { Level::Failure };
        result.map_err(|error| self.add(level(&error), topic, format!("{error:#}"))).ok()
    }
}

/// Examines one game, or all of them.
pub fn doctor(project: &Project, game: Option<&str>) -> Result<Vec<Finding>> {
    let mut findings = Findings { list: Vec::new(), game: None };
    let all = game_names(project.repo.root());
    let names = if game.is_some() || all.is_empty() { vec![project.game_name(game)?] } else { all };
    let base = findings.unless_failed("base", base_tip(project));
    if let Some(tip) = base {
        findings.ok("base", format!("{} at {}", base_name(project)?, short(tip)));
        examine_working_tree(project, tip, &mut findings)?;
    }
    let reaches_forge = forge::examine_forge(project, &mut findings).is_some();
    let models: Vec<&ModelConfig> = project.settings.models().collect();
    for (index, config) in models.iter().enumerate() {
        if models[..index].iter().all(|earlier| !is_same_model(earlier, config)) {
            examine_model(project, config, &mut findings);
        }
    }
    live::examine_alerts(project, &mut findings)?;
    for name in names {
        findings.game = Some(name.clone());
        let game = findings.unless_failed("config", project.game(Some(&name)));
        if let Some(game) = game.filter(|_| base.is_some() && reaches_forge) {
            game::examine_game(project, &game, &mut findings);
        }
    }
    Ok(findings.list)
}

/// Finds work that the author may think the games will see.
fn examine_working_tree(project: &Project, base: git2::Oid, findings: &mut Findings) -> Result<()> {
    let games = game_names(project.repo.root()).into_iter().filter_map(|name| project.game(Some(&name)).ok());
    let inputs: Vec<_> = games.filter_map(|game| game.inputs).collect();
    let is_input = |path: &str| inputs.iter().any(|inputs| inputs.matches(path));
    // A sparse or split index cannot be read, and nothing else here needs it.
    let is_seen = |path: &str| path.starts_with("games/") || project.repo.has_path(base, path).unwrap_or(false);
    let changed = project.repo.uncommitted().unwrap_or_default().into_iter().map(|file| file.path);
    let changed: Vec<String> = changed
        .filter(|path| is_seen(path) && !is_input(path))
        .filter(|path| !path.ends_with("game.toml") && path != "policy-manager.toml" && !path.contains("__pycache__"))
        .collect();
    if !changed.is_empty() {
        let files = text::head(&changed.join(", "), 300);
        findings.warn("base", format!("games will not see the uncommitted changes to {files}"));
    }
    let base_name = base_name(project)?;
    if let Some(current) = project.repo.working_branch()?.filter(|current| *current != base_name) {
        findings.warn("base", format!("{current} is checked out, but the bot comes from {base_name}; `base` in policy-manager.toml changes that"));
    }
    Ok(())
}

fn is_same_model(a: &ModelConfig, b: &ModelConfig) -> bool {
    a.name == b.name && a.base_url == b.base_url && a.key_variables().eq(b.key_variables())
}

fn examine_model(project: &Project, config: &ModelConfig, findings: &mut Findings) {
    let probed = project.model(config).and_then(|model| Ok((model.can_probe(), model.probe().map_err(Fault::from)?)));
    let mut needed =
        project.settings.model.iter().chain(&project.settings.analysis_model).chain(&project.settings.bot_model);
    if let (Err(error), false) = (&probed, needed.any(|needed| is_same_model(needed, config))) {
        return findings.warn("model", format!("a race will set {} aside: {error:#}", config.name));
    }
    if let Some((was_asked, doubt)) = findings.unless_failed("model", probed) {
        doubt.into_iter().for_each(|doubt| findings.warn("model", doubt));
        let price = config.price(project.now()).map_or("no known price".to_owned(), |price| {
            format!("${} in and ${} out for a million tokens", price.input, price.output)
        });
        let state = if was_asked {
            format!("its server answers at {}", config.base_url)
        } else {
            "not tried, since any request costs tokens".to_owned()
        };
        findings.ok("model", format!("{}: {state}; {price}", config.name));
    }
}
