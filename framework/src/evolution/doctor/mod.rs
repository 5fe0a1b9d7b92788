//! Checks everything that a run needs, by doing it. No branch moves and no tokens are spent.

mod forge;
mod game;

use anyhow::Result;
use serde::Serialize;

use super::Project;
use crate::config::{ModelConfig, game_names};
use crate::domain::Fault;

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

    /// The value, or None after noting why there is none.
    fn unless_failed<T>(&mut self, topic: &'static str, result: Result<T>) -> Option<T> {
        let level = |error: &anyhow::Error| {
            if Fault::is_usage(&error) { Level::Misconfigured } else { Level::Failure }
        };
        result.map_err(|error| self.add(level(&error), topic, format!("{error:#}"))).ok()
    }
}

impl Project {
    /// Examines one game, or all of them.
    pub fn doctor(&self, game: Option<&str>) -> Result<Vec<Finding>> {
        let mut findings = Findings { list: Vec::new(), game: None };
        let all = game_names(self.repo.root());
        let names = if game.is_some() || all.is_empty() { vec![self.game_name(game)?] } else { all };
        let base = findings.unless_failed("base", self.base_tip());
        if let Some(tip) = base {
            findings.add(Level::Ok, "base", format!("{} at {}", self.base_name()?, short(tip)));
            self.examine_working_tree(tip, &mut findings)?;
        }
        let reaches_forge = self.examine_forge(&mut findings).is_some();
        let models: Vec<&ModelConfig> = self.settings.models().collect();
        for (index, config) in models.iter().enumerate() {
            if models[..index].iter().all(|earlier| earlier.name != config.name) {
                self.examine_model(config, &mut findings);
            }
        }
        for name in names {
            findings.game = Some(name.clone());
            if let Some(game) =
                findings.unless_failed("config", self.game(Some(&name))).filter(|_| base.is_some() && reaches_forge)
            {
                self.examine_game(&game, &mut findings);
            }
        }
        Ok(findings.list)
    }

    /// Finds work that the author may think the games will see.
    fn examine_working_tree(&self, base: git2::Oid, findings: &mut Findings) -> Result<()> {
        let changed = self
            .repo
            .uncommitted(|path| path.starts_with("games/") || self.repo.has_path(base, path).unwrap_or(false))?;
        let changed: Vec<String> = changed
            .into_iter()
            .filter(|path| {
                !path.ends_with("game.toml") && path != "policy-manager.toml" && !path.contains("__pycache__")
            })
            .collect();
        if !changed.is_empty() {
            findings.add(
                Level::Warning,
                "base",
                format!("games will not see the uncommitted changes to {}", text::head(&changed.join(", "), 300)),
            );
        }
        let base_name = self.base_name()?;
        if let Some(current) = self.repo.working_branch()?.filter(|current| *current != base_name) {
            findings.add(Level::Warning, "base", format!("{current} is checked out, but the bot comes from {base_name}; `base` in policy-manager.toml changes that"));
        }
        Ok(())
    }

    fn examine_model(&self, config: &ModelConfig, findings: &mut Findings) {
        let probed = self.model(config).and_then(|model| Ok((model.can_probe(), model.probe()?)));
        if let Some((was_asked, doubt)) = findings.unless_failed("model", probed) {
            doubt.into_iter().for_each(|doubt| findings.add(Level::Warning, "model", doubt));
            let price = config.price.map_or("no known price".to_owned(), |price| {
                format!("${} in and ${} out for a million tokens", price.input, price.output)
            });
            let state = if was_asked {
                format!("its server answers at {}", config.base_url)
            } else {
                "not tried, since any request costs tokens".to_owned()
            };
            findings.add(Level::Ok, "model", format!("{}: {state}; {price}", config.name));
        }
    }
}
