//! Several candidates in one cycle: each generation is raced, and the next is proposed from its leaders. Nothing is
//! committed until there is a finalist, and the games played here are no part of its trial.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::author::{Author, Brief};
use super::dialogue::Unusable;
use super::roster::Roster;
use super::{ChangeSet, ProposalContext, first_crash, prompt};
use crate::arena::{Entrant, Purpose, Race};
use crate::checkout::Checkout;
use crate::config::ModelConfig;
use crate::domain::{Notes, SearchReport};
use crate::edit::Workspace;
use crate::text;

/// How many of a generation the next one is proposed from.
const LEADERS: usize = 2;
const DROPPED_KEPT: usize = 8;
const IDEA_BYTES: usize = 200;

#[derive(Clone)]
struct Member {
    workspace: Workspace,
    /// What each of its generations changed. The parent has none.
    ideas: Vec<String>,
    model: String,
    checkout: Arc<Checkout>,
}

pub fn evolve(context: &ProposalContext, notes: &mut Notes, brief: &Brief) -> Result<Result<ChangeSet, Unusable>> {
    let &ProposalContext { game, bench, log, plan, parent, .. } = context;
    let (arena, parent) = (bench.arena()?, bench.parent(parent)?);
    let mut models = Roster::new(context);
    let mut seeds = context.bench.arena()?.seeds(Purpose::Race, plan.seed);
    let mut leaders = vec![Member {
        workspace: brief.bot.workspace.clone(),
        ideas: Vec::new(),
        model: String::new(),
        checkout: parent,
    }];
    let (mut report, mut best, mut last_problem) = (SearchReport::default(), None, String::new());

    for generation in 1..=game.generations {
        // The leader defends its place on fresh seeds, so a generation of bad edits costs nothing, and luck wears off.
        let defender = Some(leaders[0].clone()).filter(|_| game.generations > 1);
        let first_new = usize::from(defender.is_some());
        let mut field: Vec<Option<Member>> = defender.map(Some).into_iter().collect();
        let race = Race {
            arena,
            journal: &log.journal,
            places: first_new + game.candidates,
            winners: if generation == game.generations { 1 } else { LEADERS },
            budget: game.candidates * game.race.games_per_candidate,
        };
        let standings = race.run(seeds.by_ref(), |place| {
            if let Some(number) = place.checked_sub(first_new) {
                let (done, total) = ((generation - 1) * game.candidates + number, game.generations * game.candidates);
                log.reporter.count(done, total, format_args!("generation {generation}: proposing"));
                let source = &leaders[number % leaders.len()];
                let rivals: Vec<&str> = field[first_new..]
                    .iter()
                    .flatten()
                    .filter_map(|rival| Some(rival.ideas.last()?.as_str()))
                    .collect();
                let postscript = prompt::race_request(&source.ideas, &rivals, &report.dropped);
                let purpose = format!("proposal {generation}.{}", number + 1);
                let is_new = |workspace: &Workspace| {
                    let changes = workspace.changes();
                    !changes.is_empty()
                        && field.iter().flatten().chain([source]).all(|other| other.workspace.changes() != changes)
                };
                let member = models.fill_next(notes, &purpose, |notes, model, purpose| {
                    let author = Author::new(*context, model, purpose, brief, &source.workspace, &postscript)?;
                    breed(context, notes, author, model, source, is_new)
                })?;
                report.candidates += 1;
                field.push(member.map_err(|Unusable(why)| last_problem = why).ok());
            }
            Ok(field[place].as_ref().map(|member| member.checkout.clone()))
        })?;

        let ranked: Vec<(Member, Entrant)> =
            standings.into_iter().filter_map(|entrant| Some((field[entrant.place].take()?, entrant))).collect();
        note_standings(context, generation, &ranked, race.winners, &mut report);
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
    notes.search = Some(report);
    let (finalist, model) = best.unzip();
    notes.model = model.or_else(|| Some(models.first_working()?.name.clone()));
    Ok(finalist.ok_or(Unusable(last_problem)))
}

/// An edit of `source` that is new and has passed its checks.
fn breed(
    context: &ProposalContext,
    notes: &mut Notes,
    mut author: Author,
    model: &ModelConfig,
    source: &Member,
    is_new: impl Fn(&Workspace) -> bool,
) -> Result<Result<Member, Unusable>> {
    let &ProposalContext { project, bench, parent, .. } = context;
    let mut change = match author.draft(notes, source.workspace.clone())? {
        Ok(draft) if is_new(&draft.workspace) => draft,
        Ok(_) => return Ok(Err(Unusable("it changed nothing, or repeated another candidate".to_owned()))),
        Err(unusable) => return Ok(Err(unusable)),
    };
    let parent = bench.parent(parent)?;
    let check = |change: &ChangeSet| {
        bench.arena()?.build_and_check(&parent.snapshot.with_changes(change.workspace.changes())?, Some(&parent))
    };
    let mut checked = check(&change)?;
    if let Err(failure) = &checked
        && let Some(mended) = author.mend(notes, &change, failure)?.filter(|mended| is_new(&mended.workspace))
    {
        (checked, change) = (check(&mended)?, mended);
    }
    if let Ok(checkout) = &checked
        && let Some(crash) = first_crash(context, checkout)?
        && let Some(mended) = author.mend_crash(notes, &change, &crash)?.filter(|mended| is_new(&mended.workspace))
    {
        (checked, change) = (check(&mended)?, mended);
    }
    let ideas = source.ideas.iter().cloned().chain([project.redactor.text(&change.summary)]).collect();
    let (workspace, model) = (change.workspace, model.name.clone());
    Ok(match checked {
        Ok(checkout) => Ok(Member { workspace, ideas, model, checkout: Arc::new(checkout) }),
        Err(failure) => Err(Unusable(failure.to_string())),
    })
}

fn note_standings(
    &ProposalContext { game, log, .. }: &ProposalContext,
    generation: usize,
    ranked: &[(Member, Entrant)],
    winners: usize,
    report: &mut SearchReport,
) {
    let rows: Vec<_> = ranked
        .iter()
        .map(|(member, Entrant { scores, .. })| {
            let idea =
                member.ideas.last().map_or_else(|| "the parent".to_owned(), |idea| text::one_line(idea, IDEA_BYTES));
            (idea, scores.mean().map(|merit| game.transform().score(merit)), scores.0.len(), &member.model)
        })
        .collect();
    let traced: Vec<_> = rows
        .iter()
        .map(|(idea, mean, seeds, model)| json!({"summary": idea, "mean": mean, "seeds": seeds, "model": model}))
        .collect();
    log.trace.record("race", json!({"generation": generation, "standings": traced}));
    report.generations = generation;
    report.games += rows.iter().map(|row| row.2).sum::<usize>() * game.games_per_seed();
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

impl Member {
    fn finalist(&self) -> ChangeSet {
        let room = super::MAX_SUMMARY_BYTES / self.ideas.len().max(1);
        let sentence = |idea: &String| format!("{}.", text::one_line(idea.trim_end_matches('.'), room.max(60) - 2));
        let ideas: Vec<String> = self.ideas.iter().filter(|idea| !idea.is_empty()).map(sentence).collect();
        ChangeSet { workspace: self.workspace.clone(), summary: ideas.join(" ") }
    }
}
