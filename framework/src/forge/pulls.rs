//! Pull requests. Both forges' JSON is read loosely, because they agree only on the fields used here.

use anyhow::{Context, Result, bail};
use git2::Oid;
use reqwest::Method;
use serde_json::{Value, json};

use super::requirements::Requirements;
use super::{Hosted, gitea, github};
use crate::domain::Fault;
use crate::text::percent_encode_path;

#[derive(Debug)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub is_open: bool,
    pub head: String,
    pub base_branch: String,
    /// The commit that the base moved to, once merged.
    pub merged_as: Option<Oid>,
    /// The forge names another account as its merger than as its author, which is us.
    pub is_merged_by_another: bool,
    /// None while the forge is still working it out.
    pub(super) mergeable: Option<bool>,
    /// GitHub's own summary, such as `blocked`.
    pub(super) mergeable_state: String,
    pub(super) is_draft: bool,
}

impl Pull {
    fn of(json: &Value) -> Result<Self> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let passing = |problem: &str| Fault::Transient(format!("the forge sent a pull request {problem}"));
        // Before the merge, GitHub's `merge_commit_sha` names a throwaway test merge.
        let is_merged = json["merged"] == true || json["merged_at"].is_string();
        let commit = json["merge_commit_sha"].as_str().and_then(|commit| commit.parse().ok());
        let merged_as = is_merged.then(|| commit.ok_or_else(|| passing("that is merged, with no commit yet")));
        let [merger, author] = ["merged_by", "user"].map(|role| json[role]["login"].as_str());
        Ok(Self {
            number: json["number"].as_u64().context(passing("with no number"))?,
            url: text(&json["html_url"]),
            is_open: json["state"] == "open",
            head: text(&json["head"]["sha"]),
            base_branch: text(&json["base"]["ref"]),
            merged_as: merged_as.transpose()?,
            is_merged_by_another: merger.zip(author).is_some_and(|(merger, author)| merger != author),
            mergeable: json["mergeable"].as_bool(),
            mergeable_state: text(&json["mergeable_state"]),
            is_draft: json["draft"] == true,
        })
    }
}

pub enum Merging {
    Done,
    /// `anew` if it was not in the queue already.
    Queued {
        anew: bool,
    },
    /// It lost a race, and did nothing.
    NotYet,
    Refused(String),
}

/// What a merge needs to know.
pub struct MergeRequest<'a> {
    pub number: u64,
    /// The forge refuses if the head is any other commit.
    pub head: Oid,
    pub method: &'static str,
    pub title: &'a str,
    pub body: &'a str,
}

impl Hosted {
    pub fn pull(&self, number: u64) -> Result<Pull> {
        Pull::of(&self.api.get(&format!("/pulls/{number}"))?.expect_to(&format!("read pull request {number}"))?)
    }

    /// The number of the pull request from `branch` that has `mark` in its body. This is how a lost reply is looked up.
    pub fn find_pull(&self, branch: &str, base: &str, mark: &str) -> Result<Option<u64>> {
        let owner = self.config.repo.split('/').next().unwrap_or_default();
        let filter = if self.is_github() {
            format!("head={owner}:{}", percent_encode_path(branch))
        } else {
            format!("base_branch={}", percent_encode_path(base))
        };
        // A filter that a forge does not understand is ignored without a word, so everything is checked again.
        let is_ours = |pull: &&Value| {
            let is_from_here = pull["head"]["repo"]["id"] == pull["base"]["repo"]["id"];
            let has_branch = pull["head"]["ref"] == branch || pull["head"]["label"] == branch;
            is_from_here
                && has_branch
                && (pull["state"] == "open" || pull["body"].as_str().is_some_and(|body| body.contains(mark)))
        };
        let pulls = self.api.list(&format!("/pulls?state=all&{filter}"), None)?;
        Ok(pulls.iter().find(is_ours).and_then(|pull| pull["number"].as_u64()))
    }

    pub fn open_pull(&self, branch: &str, base: &str, title: &str, body: &str) -> Result<Pull> {
        let pull = json!({"head": branch, "base": base, "title": title, "body": body});
        let answer = self.api.write(Method::POST, "/pulls", &pull)?;
        if answer.status == 409 || answer.message().contains("already exists") {
            bail!(Fault::Transient(format!("a pull request from {branch} exists, but is not listed yet")));
        }
        Pull::of(&answer.expect_to("open a pull request")?)
    }

    pub fn describe_pull(&self, number: u64, title: &str, body: &str) -> Result<()> {
        self.change_pull(number, "update the pull request", &json!({"title": title, "body": body}))
    }

    pub fn close_pull(&self, number: u64) -> Result<()> {
        self.change_pull(number, "close the pull request", &json!({"state": "closed"}))
    }

    fn change_pull(&self, number: u64, action: &str, changes: &Value) -> Result<()> {
        self.api.write(Method::PATCH, &format!("/pulls/{number}"), changes)?.expect_to(action).map(drop)
    }

    pub fn merge(&self, pull: &Pull, head: Oid, message: &str, requirements: &Requirements) -> Result<Merging> {
        let (title, body) = message.split_once("\n\n").unwrap_or((message, ""));
        let request = MergeRequest { number: pull.number, head, method: self.merge_method(requirements)?, title, body };
        if self.is_github() {
            github::merge(&self.api, &request, requirements)
        } else {
            gitea::merge(&self.api, &request)
        }
    }

    /// How to merge: by rebase where the repository allows it. The others land the same tree, as a candidate is one commit.
    pub fn merge_method(&self, requirements: &Requirements) -> Result<&'static str> {
        let settings = self.settings()?;
        let switches = [
            ("rebase", ["allow_rebase_merge", "allow_rebase"]),
            ("squash", ["allow_squash_merge"; 2]),
            ("merge", ["allow_merge_commit", "allow_merge_commits"]),
        ];
        let is_allowed = |(method, names): &(&str, [&str; 2])| {
            names.iter().all(|name| settings[name] != false) && !requirements.forbidden_methods.contains(method)
        };
        let advice = format!("{} allows no way of merging; turn on rebase merging in its settings", self.config.repo);
        Ok(switches.into_iter().find(is_allowed).ok_or(Fault::NeedsPerson(advice))?.0)
    }
}
