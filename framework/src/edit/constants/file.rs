//! Decides which of one file's numbers are tuned, and what its author should hear about its markers.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::marker::{ADVICE, Comment, Marker, Markers, Meaning, WHOLE_NUMBER_ADVICE};
use super::number::Bounds;
use super::site::{Lines, Role, Site};
use super::survey::{Skipped, Warning, Why};
use super::{Constant, attributes, code, columns, data, guess, keys};
use crate::edit::guards;
use crate::text;

/// The most values that one warning names.
const NAMED: usize = 3;

#[derive(Default)]
pub struct Findings {
    /// Those that have a marker, or are in `tune.files`.
    pub chosen: Vec<Constant>,
    pub guesses: Vec<Constant>,
    /// One number each, by its offset. Some of the unmarked are among the guesses.
    pub skipped: Vec<(usize, Skipped)>,
    pub warnings: Vec<Warning>,
}

pub struct File<'a> {
    pub path: &'a str,
    pub content: &'a str,
    /// Whether `tune.files` names it.
    pub holds_parameters: bool,
}

/// What became of the numbers under one marker.
#[derive(Default)]
struct Catch {
    tuned: usize,
    left: Vec<(Why, String)>,
}

impl File<'_> {
    /// Finds its constants.
    pub fn examine(&self) -> Result<Findings, String> {
        let &Self { path, content, holds_parameters } = self;
        let (lines, mut findings) = (Lines::new(content), Findings::default());
        if !holds_parameters && !is_prose(path) {
            self.add_declarations(guess::declarations(path, content)?, &mut findings);
        }
        let source = code::Source::read(path, content, &lines);
        let mut markers = Markers::read(content, &lines, &source.comments);
        if is_prose(path) {
            // Notes may speak of markers.
            markers.stray_lines.clear();
            if markers.all.is_empty() && markers.choices.is_empty() {
                return Ok(findings);
            }
        }
        let mut sites = match data::is_data_file(path).then(|| data::sites(path, content, &lines, &markers)) {
            Some(Ok(sites)) => sites,
            Some(Err(problem)) if holds_parameters => return Err(problem),
            _ => source.sites(&markers),
        };
        if path.to_ascii_lowercase().ends_with(".xml") || content.starts_with("<?xml") {
            sites.extend(attributes::sites(content, &lines, &source.comments, &markers));
            sites.sort_by_key(|site| site.offset);
        }
        if holds_parameters && sites.is_empty() {
            let words = "this file is in `tune.files` and has no numbers; one in quotes is text, and is not tuned";
            findings.warnings.push(self.warning(1, words));
        }
        confine_guesses(&mut findings.guesses, &sites);
        self.add_sites(&sites, &lines, &markers, &mut findings);
        self.add_choices(&markers, &lines, &source.comments, &mut findings);
        keys::distinguish_in_file(&mut findings.guesses, content);
        findings.chosen.sort_by_key(|constant| constant.offset);
        keys::distinguish_in_file(&mut findings.chosen, content);
        for constant in findings.chosen.iter().filter(|constant| constant.is_outside_bounds()) {
            let words = format!("{} lies outside its range, and only values inside will be tried", constant.describe());
            findings.warnings.push(self.warning(constant.line, words));
        }
        findings.warnings.sort_by_key(|warning| warning.line);
        Ok(findings)
    }

    fn add_declarations(&self, declarations: Vec<Constant>, findings: &mut Findings) {
        let last_lines: HashMap<String, usize> = declarations.iter().map(|it| (it.key.clone(), it.line)).collect();
        for constant in declarations {
            // Of two assignments the later one counts, unless they are in two branches of an `#if`, or two sections.
            let (key, last_line) = (&constant.key, last_lines[&constant.key]);
            if !constant.is_guess {
                if last_line != constant.line && !data::is_data_file(self.path) {
                    let words = format!("{key} is set again on line {last_line}, so tuning it here may do nothing");
                    findings.warnings.push(self.warning(constant.line, words));
                }
                findings.chosen.push(constant);
            } else if last_line == constant.line {
                findings.guesses.push(constant);
            }
        }
    }

    fn add_sites(&self, sites: &[Site], lines: &Lines, markers: &Markers, findings: &mut Findings) {
        let declared_lines: HashSet<usize> = findings.chosen.iter().map(|constant| constant.line).collect();
        let in_scope: Vec<bool> = guards::lines_in_scope(self.content).map(|(_, in_scope)| in_scope).collect();
        let mut roles_under: HashMap<usize, Vec<Role>> = HashMap::new();
        for (site, marker) in sites.iter().filter_map(|site| Some((site, site.marker?))) {
            roles_under.entry(marker.offset).or_default().push(site.role);
        }
        let mut catches: HashMap<usize, Catch> = HashMap::new();
        for (site, column) in sites.iter().zip(columns::columns(self.content, lines, sites)) {
            let is_wanted = self.holds_parameters || site.marker.is_some() || self.looks_tunable(site, lines);
            if !is_wanted || declared_lines.contains(&site.line) {
                continue;
            }
            let roles = site.marker.and_then(|marker| roles_under.get(&marker.offset)).map_or(&[][..], Vec::as_slice);
            // A bound that has a marker to itself is meant to be tuned.
            let role = if roles == [Role::Bound] { Role::Value } else { site.role };
            let has_company = roles.iter().filter(|&&role| role < Role::Size).nth(1).is_some();
            let catch = site.marker.map(|marker| catches.entry(marker.offset).or_default());
            match self.constant(site, role, in_scope[site.line - 1], has_company) {
                Ok(constant) if constant.is_guess => {
                    let (path, key, literal) = (self.path.to_owned(), site.name.clone(), constant.literal.clone());
                    let skipped = Skipped { path, line: site.line, key, literal, count: 1, why: Why::Unmarked };
                    findings.skipped.push((site.offset, skipped));
                    findings.guesses.push(constant);
                }
                Ok(constant) => {
                    catch.into_iter().for_each(|catch| catch.tuned += 1);
                    findings.chosen.push(Constant { column, ..constant });
                }
                Err(why) => {
                    let (path, key) = (self.path.to_owned(), site.name.clone());
                    let literal = text::head(&self.content[site.offset..][..site.number.length()], 40);
                    catch.into_iter().for_each(|catch| catch.left.push((why, format!("{key} = {literal}"))));
                    findings
                        .skipped
                        .push((site.offset, Skipped { path, line: site.line, key, literal, count: 1, why }));
                }
            }
        }
        for marker in markers.all.iter().filter(|marker| !declared_lines.contains(&marker.line)) {
            let complaints = complaints(marker, &catches.remove(&marker.offset).unwrap_or_default());
            findings.warnings.extend(complaints.into_iter().map(|words| self.warning(lines.of(marker.offset), words)));
        }
        for &line in markers.stray_lines.iter().filter(|line| !declared_lines.contains(line)) {
            let example = code::comment(self.path, "tune: 0..10");
            let words = format!("this marker catches nothing, since it is not in a comment such as `{example}`");
            findings.warnings.push(self.warning(line, words));
        }
    }

    fn add_choices(&self, markers: &Markers, lines: &Lines, comments: &[Comment], findings: &mut Findings) {
        let in_scope: Vec<bool> = guards::lines_in_scope(self.content).map(|(_, in_scope)| in_scope).collect();
        // Where each choice starts and ends.
        let mut taken = BTreeMap::new();
        let overlaps = |taken: &BTreeMap<usize, usize>, it: &Constant| {
            taken.range(..it.offset + it.literal.len()).next_back().is_some_and(|(_, &end)| end > it.offset)
        };
        let mut choices = Vec::new();
        for marker in &markers.choices {
            let why = match marker.constant(self.path, self.content, lines, comments) {
                Ok(_) if in_scope.get(marker.line - 1) != Some(&true) => format!("it is {}", Why::OutOfScope),
                Ok(choice) if overlaps(&taken, &choice) => "another choice has the same text".to_owned(),
                Ok(choice) => {
                    taken.insert(choice.offset, choice.offset + choice.literal.len());
                    choices.push(choice);
                    continue;
                }
                Err(why) => why,
            };
            let words = format!("this marker catches nothing, since {why}");
            findings.warnings.extend((!marker.may_be_prose).then(|| self.warning(lines.of(marker.offset), words)));
        }
        findings.chosen.retain(|number| !overlaps(&taken, number));
        findings.chosen.extend(choices);
    }

    /// Whether an unmarked number is worth a mention. A local that starts at 0 or 1 is a counter or a flag.
    fn looks_tunable(&self, site: &Site, lines: &Lines) -> bool {
        let is_local = self.content[lines.start(site.line)..].starts_with([' ', '\t']);
        let is_counter = site.number.value().is_some_and(|value| [-1.0, 0.0, 1.0].contains(&value))
            && (site.number.is_whole() || site.number.value() == Some(0.0))
            && keys::root(&site.name) == site.name;
        site.is_declared || (site.role == Role::Value && !(is_local && is_counter))
    }

    fn constant(&self, site: &Site, role: Role, in_scope: bool, has_company: bool) -> Result<Constant, Why> {
        let meaning = site.marker.map(|marker| marker.meaning);
        let (marked, is_guess) = (meaning.and_then(Meaning::bounds), meaning.is_none() && !self.holds_parameters);
        let bounds = marked.filter(|marked| marked.has_fractions).or(site.bounds);
        let (is_integer, type_range) = site.declared.kind_of(site.number, bounds);
        if is_guess && !site.is_declared {
            return Err(if in_scope { Why::Unmarked } else { Why::OutOfScope });
        }
        let mut constant = Constant {
            key: site.name.clone(),
            path: self.path.to_owned(),
            line: site.line,
            value: site.number.value().ok_or(Why::NotDecimal)?,
            is_integer,
            bounds: marked.map(|bounds| (bounds.low, bounds.high)),
            is_unordered: meaning.is_some_and(Meaning::is_any),
            options: Vec::new(),
            is_marked: meaning.is_some(),
            is_guess,
            comment: site.marker.map(|marker| marker.comment.clone()).unwrap_or_default(),
            type_range,
            literal: site.number.digits.to_owned(),
            offset: site.offset,
            notation: site.declared.notation(self.path, site.number),
            column: None,
        };
        site.bounds.into_iter().for_each(|bounds| constant.confine(bounds));
        // A marker on a line of its own may have been meant for the line before.
        let may_be_missed = has_company || site.marker.is_some_and(|marker| marker.is_above);
        Err(match meaning {
            _ if role == Role::Size => Why::Size,
            _ if role == Role::Key => Why::Key,
            _ if role == Role::Bound => Why::Bound,
            _ if !in_scope => Why::OutOfScope,
            _ if constant.is_sentinel() => Why::Sentinel,
            Some(Meaning::Off) => Why::Off,
            Some(Meaning::Senseless) => Why::SenselessMarker,
            // Among piece values, a king's 60000 is no mistake, and bringing it into range would ruin the bot.
            _ if may_be_missed && constant.is_outside_bounds() => Why::OutsideRange,
            _ if !constant.has_room_in(bounds) => Why::NoRoom,
            _ => return Ok(constant),
        })
    }

    fn warning(&self, line: usize, message: impl Into<String>) -> Warning {
        Warning { path: self.path.to_owned(), line, message: message.into() }
    }
}

/// Whether it is a file of words, in which a line that looks like a declaration is none.
pub fn is_prose(path: &str) -> bool {
    path.ends_with(".md") || path.ends_with(".txt")
}

/// Drops the guesses that are another's bounds, and gives that one its range. `sites` are in order.
fn confine_guesses(guesses: &mut Vec<Constant>, sites: &[Site]) {
    guesses.retain_mut(|guess| {
        let Ok(at) = sites.binary_search_by_key(&guess.offset, |site| site.offset) else { return true };
        let site = &sites[at];
        if let Some(bounds) = site.bounds {
            (guess.is_integer, guess.type_range) = site.declared.kind_of(site.number, site.bounds);
            guess.confine(bounds);
        }
        site.role != Role::Bound && guess.has_room_in(site.bounds)
    });
}

fn complaints(marker: &Marker, catch: &Catch) -> Vec<String> {
    let (low, high) = match marker.meaning {
        Meaning::Range(Bounds { low, high, .. }) | Meaning::Any(Bounds { low, high, .. }) => (low, high),
        Meaning::On => (f64::NEG_INFINITY, f64::INFINITY),
        Meaning::Off => return Vec::new(),
        Meaning::Senseless => return vec![format!("this marker catches nothing; {ADVICE}")],
    };
    let list = |wanted: Why| {
        let all: Vec<&str> = catch.left.iter().filter(|(why, _)| *why == wanted).map(|(_, it)| it.as_str()).collect();
        (!all.is_empty()).then(|| text::first_few(&all, NAMED))
    };
    let outside =
        list(Why::OutsideRange).map(|values| format!("outside the range {low}..{high}, and so left alone: {values}"));
    let cramped =
        list(Why::NoRoom).map(|values| format!("{low}..{high} leaves no room for {values} ({WHOLE_NUMBER_ADVICE})"));
    let mut complaints: Vec<String> = outside.into_iter().chain(cramped).collect();
    if complaints.is_empty() && catch.tuned == 0 {
        complaints.push(match catch.left.last() {
            Some((why, value)) => format!("this marker catches nothing ({value}: {why})"),
            None => {
                "this marker catches nothing; put it on the line of a number, or on a table's first line".to_owned()
            }
        });
    }
    complaints
}
