//! The author's branch, which the line starts from and is offered to.

use anyhow::{Result, bail};
use git2::Oid;

use crate::domain::{Fault, usage};
use crate::forge::{Hosted, with_retries};
use crate::project::Project;

/// One that had to be guessed is remembered, so that switching branches does not move it.
pub fn base_name(Project { repo, store, settings, .. }: &Project) -> Result<String> {
    if let Some(name) = settings.base.clone().or_else(|| repo.remote_default_branch()) {
        return Ok(name);
    }
    if let Some(name) = store.repository_state()?.guessed_base
        && repo.tip_here_or_on_origin(&name)?.is_some()
    {
        return Ok(name);
    }
    let name = repo.working_branch()?.ok_or_else(|| {
        usage("HEAD is detached and no branch stands out as the base; set `base` in policy-manager.toml")
    })?;
    store.set_guessed_base(&name)?;
    Ok(name)
}

pub fn base_tip(project: &Project) -> Result<Oid> {
    let name = base_name(project)?;
    let missing = || {
        usage(format!(
            "the base branch `{name}` does not exist or has no commits; commit the bot, or set `base` in policy-manager.toml"
        ))
    };
    let on_forge = if project.settings.forge.is_some() { project.repo.forge_base(&name)? } else { None };
    on_forge.or(project.repo.tip_here_or_on_origin(&name)?).ok_or_else(missing)
}

/// Looks at the forge, if there is one, for where base is now.
pub fn fetch_base(project: &Project) -> Result<()> {
    project.forge()?.map_or(Ok(()), |forge| with_retries(|| fetch_with_base(project, forge, "")).map(drop))
}

/// Fetches base and `branch`, and returns the tip of the latter.
pub(super) fn fetch_with_base(project: &Project, forge: &Hosted, branch: &str) -> Result<Option<Oid>> {
    let (base, place) = (base_name(project)?, &forge.config.repo);
    let in_the_way = ["evolution", "policy", branch.rsplit_once('/').map_or("", |(folder, _)| folder)];
    let tips = forge.fetch(&project.repo, &[&[&base, branch], &in_the_way[..]].concat())?;
    if let Some(name) = in_the_way.into_iter().find(|&name| tips.contains_key(name)) {
        bail!(Fault::Usage(format!(
            "git cannot have the branch `{name}` beside the `{name}/` branches that this program makes; rename it on {place}"
        )));
    }
    let missing = || usage(format!("{place} has no branch `{base}`; push it, or set `base` in policy-manager.toml"));
    project.repo.set_forge_base(&base, *tips.get(&base).ok_or_else(missing)?)?;
    Ok(tips.get(branch).copied())
}
