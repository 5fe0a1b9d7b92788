//! Several candidates in one cycle: each generation is raced, and the next is proposed from its leaders. Nothing is
//! committed until there is a finalist, and the games played here are no part of its trial.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;

use super::author::{Author, Brief};
use crate::arena::{Entrant, Purpose, Race};
use crate::checkout::Checkout;
use crate::config::ModelConfig;
use crate::domain::SearchReport;
use crate::edit::Workspace;
use crate::evolution::dialogue::Unusable;
use crate::evolution::prompt;
use crate::evolution::steps::Steps;
use crate::store::Attempt;
use crate::text;

/// How many of a generation the next one is proposed from.
const LEADERS: usize = 2;
const DROPPED_KEPT: usize = 8;
const IDEA_BYTES: usize = 200;

pub struct Finalist {
    pub workspace: Workspace,
    pub summary: String,
}

#[derive(Clone)]
struct Member {
    workspace: Workspace,
    /// What each of its generations changed. The parent has none.
    ideas: Vec<String>,
    model: String,
    checkout: Arc<Checkout>,
}

impl Steps<'_> {
    pub(super) fn evolve_population(
        &self,
        attempt: &mut Attempt,
        brief: &Brief,
        parent: &Arc<Checkout>,
    ) -> Result<Result<Finalist, Unusable>> {
        let (game, arena) = (self.game, self.arena()?);
        let mut models = self.project.settings.proposers().cycle();
        let mut seeds = Purpose::Race.game_seeds(attempt.progress.seed);
        let mut leaders = vec![Member {
            workspace: brief.bot.workspace.clone(),
            ideas: Vec::new(),
            model: String::new(),
            checkout: parent.clone(),
        }];
        let (mut report, mut best, mut last_problem) = (SearchReport::default(), None, String::new());

        for generation in 1..=game.generations {
            // The leader defends its place on fresh seeds, so a generation of bad edits costs nothing, and luck wears off.
            let defender = Some(leaders[0].clone()).filter(|_| game.generations > 1);
            let first_new = usize::from(defender.is_some());
            let mut field: Vec<Option<Member>> = defender.map(Some).into_iter().collect();
            let race = Race {
                arena,
                journal: self.journal,
                places: first_new + game.candidates,
                winners: if generation == game.generations { 1 } else { LEADERS },
                budget: game.candidates * game.race.games_per_candidate,
            };
            let standings = race.run(seeds.by_ref(), |place| {
                if let Some(number) = place.checked_sub(first_new) {
                    let (done, total) =
                        ((generation - 1) * game.candidates + number, game.generations * game.candidates);
                    tracing::info!(target: "progress", done, total, "generation {generation}: proposing");
                    let model = models.next().context("the [model] was removed while this attempt was in progress")?;
                    let source = &leaders[number % leaders.len()];
                    let rivals: Vec<&str> = field[first_new..]
                        .iter()
                        .flatten()
                        .filter_map(|rival| Some(rival.ideas.last()?.as_str()))
                        .collect();
                    let postscript = prompt::race_request(&source.ideas, &rivals, &report.dropped);
                    let purpose = format!("proposal {generation}.{}", number + 1);
                    let author = Author::new(self, model, &purpose, brief, &source.workspace, &postscript)?;
                    let is_new = |workspace: &Workspace| {
                        let changes = workspace.changes();
                        !changes.is_empty()
                            && field.iter().flatten().chain([source]).all(|other| other.workspace.changes() != changes)
                    };
                    let member = self.breed(attempt, author, model, source, parent, is_new)?;
                    report.candidates += 1;
                    // From here on an outage makes the attempt wait, since there is work to lose.
                    attempt.record.search = Some(report.clone());
                    field.push(member.map_err(|Unusable(why)| last_problem = why).ok());
                }
                Ok(field[place].as_ref().map(|member| member.checkout.clone()))
            })?;

            let ranked: Vec<(Member, Entrant)> =
                standings.into_iter().filter_map(|entrant| Some((field[entrant.place].take()?, entrant))).collect();
            self.note_standings(generation, &ranked, race.winners, &mut report);
            best = ranked
                .iter()
                .map(|(member, _)| member)
                .find(|member| !member.ideas.is_empty())
                .map(|member| (member.finalist(), member.model.clone()))
                .or(best);
            if !ranked.is_empty() {
                leaders = ranked.into_iter().map(|(member, _)| member).take(LEADERS).collect();
            }
        }
        attempt.record.search = Some(report);
        let (finalist, model) = best.unzip();
        attempt.record.model = model.or_else(|| Some(models.next()?.name.clone()));
        Ok(finalist.ok_or(Unusable(last_problem)))
    }

    /// An edit of `source` that is new and has passed its checks.
    fn breed(
        &self,
        attempt: &mut Attempt,
        mut author: Author,
        model: &ModelConfig,
        source: &Member,
        parent: &Checkout,
        is_new: impl Fn(&Workspace) -> bool,
    ) -> Result<Result<Member, Unusable>> {
        let mut workspace = source.workspace.clone();
        let mut summary = match author.draft(attempt, &mut workspace)? {
            Ok(_) if !is_new(&workspace) => {
                return Ok(Err(Unusable("it changed nothing, or repeated another candidate".to_owned())));
            }
            Ok(summary) => summary,
            Err(unusable) => return Ok(Err(unusable)),
        };
        let check = |workspace: &Workspace| {
            self.arena()?.build_and_check(&parent.snapshot.with_changes(workspace.changes())?, Some(parent))
        };
        let mut checked = check(&workspace)?;
        if let Err(failure) = &checked
            && let Some(mended) =
                author.mend(attempt, &mut workspace, &summary, failure)?.filter(|_| is_new(&workspace))
        {
            (summary, checked) = (mended, check(&workspace)?);
        }
        let ideas = source.ideas.iter().cloned().chain([self.project.redactor.text(&summary)]).collect();
        Ok(match checked {
            Ok(checkout) => Ok(Member { workspace, ideas, model: model.name.clone(), checkout: Arc::new(checkout) }),
            Err(failure) => Err(Unusable(failure.to_string())),
        })
    }

    fn note_standings(
        &self,
        generation: usize,
        ranked: &[(Member, Entrant)],
        winners: usize,
        report: &mut SearchReport,
    ) {
        let rows: Vec<_> = ranked
            .iter()
            .map(|(member, Entrant { sheet, .. })| {
                let idea = member
                    .ideas
                    .last()
                    .map_or_else(|| "the parent".to_owned(), |idea| text::one_line(idea, IDEA_BYTES));
                (idea, sheet.mean().map(|merit| self.game.merit(merit)), sheet.0.len(), &member.model)
            })
            .collect();
        let traced: Vec<_> = rows
            .iter()
            .map(|(idea, mean, seeds, model)| json!({"summary": idea, "mean": mean, "seeds": seeds, "model": model}))
            .collect();
        self.trace.record("race", json!({"generation": generation, "standings": traced}));
        report.generations = generation;
        report.games += rows.iter().map(|row| row.2).sum::<usize>() * self.game.games_per_seed();
        for ((idea, mean, seeds, _), _) in
            rows.iter().zip(ranked).skip(winners).filter(|(_, (member, _))| !member.ideas.is_empty())
        {
            let result = mean.map_or_else(
                || "failed its games".to_owned(),
                |mean| format!("mean {} on {seeds} seeds", text::figure(mean)),
            );
            report.dropped.push(format!("{idea} ({result})"));
        }
        report.dropped.drain(..report.dropped.len().saturating_sub(DROPPED_KEPT));
    }
}

impl Member {
    fn finalist(&self) -> Finalist {
        let room = super::MAX_SUMMARY_BYTES / self.ideas.len().max(1);
        let sentence = |idea: &String| format!("{}.", text::one_line(idea.trim_end_matches('.'), room.max(60) - 2));
        let ideas: Vec<String> = self.ideas.iter().filter(|idea| !idea.is_empty()).map(sentence).collect();
        Finalist { workspace: self.workspace.clone(), summary: ideas.join(" ") }
    }
}
