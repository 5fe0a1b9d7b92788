//! What people with write access have said about a pull request.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};

use super::Hosted;
use crate::text::{self, percent_encode_path};

/// Tells this service's comments from those of the person whose token it uses.
const OWN_MARK: &str = "<!-- policy-manager";
const MAX_REVIEW_BYTES: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opinion {
    Approve,
    Reject,
    Revise,
    Remark,
}

#[derive(Debug)]
pub struct Review {
    pub id: String,
    pub author: String,
    pub opinion: Opinion,
    pub text: String,
    /// The commit reviewed. Only a formal review names one, and only those count towards a branch's protection.
    pub commit: Option<String>,
    time: Timestamp,
}

impl Review {
    /// Each person's last word, remarks aside. The reviews come oldest first.
    pub fn latest_by_author<'a>(reviews: impl DoubleEndedIterator<Item = &'a Self>) -> Vec<&'a Self> {
        let mut latest: Vec<&Self> = Vec::new();
        for review in reviews.rev().filter(|review| review.opinion != Opinion::Remark) {
            if latest.iter().all(|later| later.author != review.author) {
                latest.insert(0, review);
            }
        }
        latest
    }

    fn of(kind: &str, json: &Value) -> Option<Self> {
        let body = json["body"].as_str().unwrap_or_default().trim();
        let (first_word, rest) =
            body.split_at(body.find(|c: char| c.is_whitespace() || ":,.".contains(c)).unwrap_or(body.len()));
        let after_command = rest.trim_start_matches([':', ',', '.']).trim();
        let formal = json["commit_id"].as_str().map(str::to_owned);
        let (opinion, words, commit) = match (json["state"].as_str(), first_word.to_lowercase().as_str()) {
            _ if json["dismissed"] == true || body.contains(OWN_MARK) => return None,
            (Some("PENDING" | "DISMISSED" | "REQUEST_REVIEW"), _) => return None,
            (Some("APPROVED"), _) => (Opinion::Approve, body, formal),
            (Some("CHANGES_REQUESTED" | "REQUEST_CHANGES"), _) => (Opinion::Revise, body, formal),
            (_, "/approve") => (Opinion::Approve, after_command, None),
            (_, "/reject") => (Opinion::Reject, after_command, None),
            (_, "/revise") => (Opinion::Revise, after_command, None),
            _ => (Opinion::Remark, body, None),
        };
        let time = |field: &str| json[field].as_str()?.parse().ok();
        Some(Self {
            id: format!("{kind} {}", json["id"]),
            author: json["user"]["login"].as_str()?.to_owned(),
            opinion,
            text: text::head(&text::printable(words), MAX_REVIEW_BYTES),
            commit,
            time: time("submitted_at").or_else(|| time("created_at")).unwrap_or_default(),
        })
    }
}

impl Hosted {
    /// Reviews and comments, oldest first. Anyone can comment on a public repository, so the rest are dropped here.
    pub fn reviews(&self, number: u64) -> Result<Vec<Review>> {
        let formal = self.api.list(&format!("/pulls/{number}/reviews"), None)?;
        let comments = self.api.list(&format!("/issues/{number}/comments"), None)?;
        let formal = formal.iter().filter_map(|review| Review::of("review", review));
        let comments = comments.iter().filter_map(|comment| Review::of("comment", comment));
        let mut reviews = self.by_writers(formal.chain(comments).collect())?;
        reviews.sort_by_key(|review| review.time);
        Ok(reviews)
    }

    /// Comments on lines of the diff, each led by its file.
    pub fn line_comments(&self, number: u64) -> Result<Vec<Review>> {
        let mut comments = Vec::new();
        if self.is_github() {
            comments = self.api.list(&format!("/pulls/{number}/comments"), None)?;
        } else {
            let reviews = self.api.list(&format!("/pulls/{number}/reviews"), None)?;
            for review in reviews.iter().filter(|review| review["state"] != "PENDING") {
                comments.extend(self.api.list(&format!("/pulls/{number}/reviews/{}/comments", review["id"]), None)?);
            }
        }
        let located = |comment: &Value| {
            let review = Review::of("line", comment)?;
            let line = comment["diff_hunk"].as_str().and_then(|hunk| hunk.lines().last()).unwrap_or_default();
            let (path, line) = (comment["path"].as_str()?, text::one_line(line, 120));
            Some(Review { text: format!("In {path}, at `{line}`: {}", review.text), ..review })
        };
        self.by_writers(comments.iter().filter_map(located).collect())
    }

    /// Comments once for each `topic`, however often it is asked to.
    pub fn comment_once(&self, number: u64, topic: &str, markdown: &str) -> Result<()> {
        let (route, mark) = (format!("/issues/{number}/comments"), format!("{OWN_MARK} {topic} -->"));
        let is_marked = |comment: &Value| comment["body"].as_str().is_some_and(|body| body.contains(&mark));
        if !self.api.list(&route, None)?.iter().any(is_marked) {
            let comment = json!({"body": format!("{mark}\n{markdown}")});
            self.api.write(Method::POST, &route, &comment)?.expect_to("comment")?;
        }
        Ok(())
    }

    fn by_writers(&self, mut reviews: Vec<Review>) -> Result<Vec<Review>> {
        for author in reviews.iter().map(|review| review.author.clone()).collect::<BTreeSet<_>>() {
            if !self.may_write(&author)? {
                reviews.retain(|review| review.author != author);
            }
        }
        Ok(reviews)
    }

    fn may_write(&self, login: &str) -> Result<bool> {
        let answer = self.api.get(&format!("/collaborators/{}/permission", percent_encode_path(login)))?;
        match answer.status {
            404 => Ok(false),
            // Gitea tells only admins. Anyone may list those who can be assigned, which takes write access.
            403 if !self.is_github() => {
                Ok(self.api.list("/assignees", None)?.iter().any(|user| user["login"] == login))
            }
            _ => {
                let access = answer.expect_to("read a reviewer's permission")?;
                Ok(matches!(access["permission"].as_str(), Some("owner" | "admin" | "maintain" | "write")))
            }
        }
    }
}
