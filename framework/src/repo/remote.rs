//! Fetching and pushing. The user's remotes, remote-tracking branches and `FETCH_HEAD` are left as they are.

use std::cell::RefCell;
use std::collections::HashMap;

use git2::{Direction, Oid, PushOptions, Remote, RemoteCallbacks};

use super::Repo;
use super::transport::{self, Endpoint};

#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("the branch was not where it had been seen")]
    Moved,
    /// The server took the push and turned down the ref, as branch protection does.
    #[error("the server declined it: {0}")]
    Declined(String),
    /// The token may not reach the repository, or there is none at that address.
    #[error("HTTP {0}")]
    Denied(u16),
    /// The TLS handshake failed.
    #[error("{0}")]
    Untrusted(String),
    #[error("{0}")]
    Unreachable(String),
    #[error("{}", .0.message())]
    Failed(#[from] git2::Error),
}

impl Repo {
    pub fn origin_url(&self) -> Option<String> {
        self.git.config().ok()?.get_string("remote.origin.url").ok()
    }

    /// The tips of those `branches` that the server has. Their commits are here afterwards.
    pub fn fetch(&self, endpoint: &Endpoint, branches: &[&str]) -> Result<HashMap<String, Oid>, RemoteError> {
        self.with_remote(endpoint, |remote| {
            remote.connect(Direction::Fetch)?;
            let heads =
                remote.list()?.iter().filter_map(|head| Some((head.name().strip_prefix("refs/heads/")?, head.oid())));
            let tips: HashMap<_, _> =
                heads.filter(|(name, _)| branches.contains(name)).map(|(name, tip)| (name.to_owned(), tip)).collect();
            let missing = tips.iter().filter(|(_, tip)| self.git.find_commit(**tip).is_err());
            let missing: Vec<String> = missing.map(|(name, _)| format!("refs/heads/{name}")).collect();
            if !missing.is_empty() {
                remote.download(&missing, Some(git2::FetchOptions::new().download_tags(git2::AutotagOption::None)))?;
            }
            // libgit2 takes any well-formed pack for success, even one that lacks what was asked for.
            tips.values().try_for_each(|&tip| self.git.find_commit(tip).map(drop))?;
            Ok(tips)
        })
    }

    /// Asks to push, and pushes nothing. A server checks the right to write at this point.
    pub fn try_push_access(&self, endpoint: &Endpoint) -> Result<(), RemoteError> {
        self.with_remote(endpoint, |remote| Ok(remote.connect(Direction::Push)?))
    }

    /// Moves the server's branch to `to` (None deletes it), provided that it is still at `from`.
    /// Only an `evolution/` branch can be deleted, or moved other than forward.
    pub fn push(
        &self,
        endpoint: &Endpoint,
        branch: &str,
        from: Option<Oid>,
        to: Option<Oid>,
    ) -> Result<(), RemoteError> {
        let is_own = branch.starts_with("evolution/");
        let source = match to {
            Some(to) => format!("{}{to}", if is_own { "+" } else { "" }),
            None if is_own => String::new(),
            None => return Err(RemoteError::Declined(format!("{branch} is not this service's to delete"))),
        };
        let objection = RefCell::new(None);
        let mut callbacks = RemoteCallbacks::new();
        callbacks.push_negotiation(|updates| {
            if updates.iter().all(|update| Some(update.src()).filter(|tip| !tip.is_zero()) == from) {
                return Ok(());
            }
            objection.replace(Some(RemoteError::Moved));
            Err(git2::Error::from_str("moved"))
        });
        // `push` itself reports success when the server has turned the ref down.
        callbacks.push_update_reference(|_, refusal| {
            objection.replace(refusal.map(|words| RemoteError::Declined(words.to_owned())));
            Ok(())
        });
        let pushed = self.with_remote(endpoint, |remote| {
            Ok(remote.push(
                &[format!("{source}:refs/heads/{branch}")],
                Some(PushOptions::new().remote_callbacks(callbacks)),
            )?)
        });
        objection.into_inner().map_or(pushed, Err)
    }

    fn with_remote<T>(
        &self,
        endpoint: &Endpoint,
        work: impl FnOnce(&mut Remote) -> Result<T, RemoteError>,
    ) -> Result<T, RemoteError> {
        let address = if endpoint.url.starts_with("http") { transport::ADDRESS } else { &endpoint.url };
        transport::through(endpoint, || work(&mut self.git.remote_anonymous(address)?))
    }
}
