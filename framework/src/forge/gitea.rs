//! Where Gitea has its own ways.

use anyhow::Result;
use git2::Oid;
use reqwest::Method;
use serde_json::json;

use super::Merging;
use super::api::Api;
use super::pulls::MergeRequest;
use super::requirements::{Check, Checks, Requirements};
use crate::text::percent_encode_path;

pub fn requirements(api: &Api, branch: &str) -> Result<Requirements> {
    let branch = api.get_if_offered(&format!("/branches/{}", percent_encode_path(branch)))?;
    let names = branch["status_check_contexts"].as_array().filter(|_| branch["enable_status_check"] == true);
    Ok(Requirements {
        is_protected: branch["protected"] == true,
        checks: names.into_iter().flatten().filter_map(|name| Some(name.as_str()?.to_owned())).collect(),
        approvals: branch["required_approvals"].as_u64().unwrap_or(0),
        ..Requirements::default()
    })
}

pub fn checks(api: &Api, commit: Oid) -> Result<Checks> {
    let statuses = api.list(&format!("/commits/{commit}/status"), Some("statuses"))?;
    let results = statuses.iter().map(|status| Check::read(&status["context"], &status["status"])).collect();
    Ok(Checks { results, is_complete: true })
}

/// Merges a pull request. `force_merge` is never sent, so Gitea holds admins to the rules too.
pub fn merge(api: &Api, request: &MergeRequest) -> Result<Merging> {
    let mut body = json!({"Do": request.method, "head_commit_id": request.head.to_string()});
    if request.method != "rebase" {
        (body["MergeTitleField"], body["MergeMessageField"]) = (json!(request.title), json!(request.body));
    }
    let answer = api.write(Method::POST, &format!("/pulls/{}/merge", request.number), &body)?;
    let message = answer.message();
    match answer.status {
        409 => Ok(Merging::NotYet),
        // It says the first while it checks the merge again, and the second gets its answer on the next look.
        405 if message.contains("try again later") || message.contains("already") => Ok(Merging::NotYet),
        405 | 422 => Ok(Merging::Refused(message)),
        _ => answer.expect_to("merge").map(|_| Merging::Done),
    }
}
