//! `[forge]`.

use std::path::PathBuf;

use anyhow::Result;
use reqwest::Url;
use serde::Deserialize;

use super::model::web_address;
use super::source::{Source, is_variable_name};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ForgeKind {
    #[default]
    Local,
    Github,
    Gitea,
}

/// A forge that is a server.
#[derive(Clone, Debug)]
pub struct ForgeConfig {
    pub kind: ForgeKind,
    /// `owner/name`.
    pub repo: String,
    /// With no slash at the end.
    pub api_url: String,
    /// A web address, or a folder.
    pub git_url: String,
    pub login: Login,
}

#[derive(Clone, Debug)]
pub enum Login {
    Token { variable: String },
    App { id: u64, private_key_file: PathBuf, installation_id: Option<u64> },
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ForgeTable {
    kind: ForgeKind,
    repo: Option<String>,
    api_url: Option<String>,
    git_url: Option<String>,
    token_env: Option<String>,
    app_id: Option<u64>,
    private_key_file: Option<PathBuf>,
    installation_id: Option<u64>,
    pub max_open_prs: Option<usize>,
}

impl ForgeTable {
    /// The forge, or None for the local one. `origin` is the address of that remote, if there is one.
    pub fn validate(self, origin: Option<&str>, source: &Source) -> Result<Option<ForgeConfig>> {
        let invalid = |key: &str, problem: &str| source.invalid(&format!("forge.{key}"), problem);
        let is_github = match self.kind {
            ForgeKind::Local => return Ok(None),
            kind => kind == ForgeKind::Github,
        };
        let origin = origin.and_then(Origin::parse);
        let repo = self.repo.or(origin.as_ref().map(|origin| origin.repo.clone()));
        let is_name = |part: &str| {
            !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let repo =
            repo.filter(|repo| repo.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)));
        let repo =
            repo.ok_or_else(|| invalid("repo", "must be \"owner/name\" (it comes from `origin`, where there is one)"))?;

        // A token is never sent to a server that was merely guessed.
        let is_elsewhere =
            origin.is_some_and(|origin| origin.host.contains('.') && !origin.host.contains("github.com"));
        let api_url = match (&self.api_url, is_github) {
            (Some(written), _) => Ok(written.as_str()),
            (None, true) if !is_elsewhere => Ok("https://api.github.com"),
            (None, true) => Err("is needed, as `origin` is not github.com; write \"https://HOST/api/v3\""),
            (None, false) => Err("is needed for Gitea; write \"https://HOST/api/v1\""),
        };
        let api_url = api_url.and_then(web_address).map_err(|problem| invalid("api_url", problem))?;
        let site = api_url.as_str().trim_end_matches('/').trim_end_matches("/api/v1").trim_end_matches("/api/v3");
        let git_site = site.replacen("://api.", "://", usize::from(is_github));
        let git_url = self.git_url.unwrap_or_else(|| format!("{git_site}/{repo}.git"));
        if !git_url.starts_with('/') && !git_url.starts_with("file://") {
            web_address(&git_url).map_err(|problem| invalid("git_url", problem))?;
        }

        let usual_variable = if is_github { "GITHUB_TOKEN" } else { "GITEA_TOKEN" };
        let login = match (self.app_id, self.private_key_file) {
            (Some(id), Some(private_key_file)) if is_github => {
                Login::App { id, private_key_file, installation_id: self.installation_id }
            }
            (None, None) => Login::Token { variable: self.token_env.unwrap_or_else(|| usual_variable.to_owned()) },
            _ => return Err(invalid("app_id", "and `private_key_file` go together, and only with kind = \"github\"")),
        };
        if matches!(&login, Login::Token { variable } if !is_variable_name(variable)) {
            return Err(invalid("token_env", "must be the name of an environment variable, not the token itself"));
        }
        let api_url =
            if is_github { api_url.as_str().trim_end_matches('/').to_owned() } else { format!("{site}/api/v1") };
        Ok(Some(ForgeConfig { kind: self.kind, repo, api_url, git_url, login }))
    }
}

struct Origin {
    host: String,
    repo: String,
}

impl Origin {
    /// Reads a URL, or the `user@host:path` form.
    fn parse(address: &str) -> Option<Self> {
        let as_ssh = format!("ssh://{}", address.replacen(':', "/", 1));
        let url = Url::parse(if address.contains("://") { address } else { &as_ssh }).ok()?;
        let mut parts = url.path().trim_end_matches('/').trim_end_matches(".git").rsplit('/');
        let (name, owner) = (parts.next()?, parts.next()?);
        Some(Self { host: url.host_str()?.to_owned(), repo: format!("{owner}/{name}") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(keys: &str, origin: &str) -> Result<[String; 2]> {
        let source = Source::new("policy-manager.toml", keys.to_owned());
        let forge = source.parse::<ForgeTable>()?.validate(Some(origin), &source)?.unwrap();
        Ok([forge.api_url, forge.git_url])
    }

    #[test]
    fn any_form_of_origin_leads_to_https_without_credentials() {
        for origin in [
            "git@github.com:o/r.git",
            "ssh://git@github.com:22/o/r",
            "https://me:secret@github.com/o/r.git/",
            "work:o/r",
        ] {
            assert_eq!(
                addresses("kind = 'github'", origin).unwrap(),
                ["https://api.github.com", "https://github.com/o/r.git"]
            );
        }
    }

    #[test]
    fn other_servers_must_be_named() {
        let origin = "git@git.example:o/r.git";
        assert!(addresses("kind = 'github'", origin).unwrap_err().to_string().contains("api_url"));
        let enterprise = addresses("kind = 'github'\napi_url = 'https://git.example/api/v3/'", origin).unwrap();
        assert_eq!(enterprise, ["https://git.example/api/v3", "https://git.example/o/r.git"]);
        let gitea = addresses("kind = 'gitea'\napi_url = 'https://git.example/tea'", origin).unwrap();
        assert_eq!(gitea, ["https://git.example/tea/api/v1", "https://git.example/tea/o/r.git"]);
    }
}
