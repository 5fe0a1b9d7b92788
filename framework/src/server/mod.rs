//! The daemon: a dashboard, an HTTP API for games to arrive by, and a thread for each game that evolves it.

mod access;
mod bodies;
mod dashboard;
mod jobs;
mod metrics;
mod notifier;
mod openapi;
mod refusal;
mod routes;
mod shared;
mod storage;
mod watch;
mod worker;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result};

use self::access::Access;
use self::shared::Shared;
use crate::config::{Settings, game_names};
use crate::project::{Project, StopSignals};

/// How long requests that are under way get to finish after a signal.
const GRACE: Duration = Duration::from_secs(2);

/// Runs until SIGTERM or Ctrl-C. Every step is stored, so whatever the workers are doing then is simply resumed later.
pub fn serve(project: &Project, listen: Option<SocketAddr>, read_only: bool) -> Result<()> {
    let _only_one = (!read_only).then(|| project.store.lock_daemon()).transpose()?;
    let address = listen.unwrap_or(project.settings.server.listen);
    let access = Access::new(&project.settings.server, address)?;
    let runtime = &project.host.runtime;
    let listener = runtime.block_on(tokio::net::TcpListener::bind(address));
    let listener = listener.with_context(|| {
        format!("cannot listen on {address}; give a free address with --listen, or as `server.listen`")
    })?;
    let mut signals = StopSignals::listen(&project.host)?;
    let shared = Arc::new(Shared::new(project));
    let router = routes::router(shared.clone(), access, read_only)?;
    tracing::info!("listening on http://{}", listener.local_addr()?);
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let server = runtime
        .spawn(async { axum::serve(listener, router).with_graceful_shutdown(async { drop(stopped.await) }).await });

    if !read_only {
        let shared = shared.clone();
        std::thread::spawn(move || notifier::notify(&shared));
    }
    let (mut workers, mut last_read) = (HashMap::new(), Ok(project.settings.text.clone()));
    loop {
        reload_settings(project, &shared, &mut last_read);
        if !read_only {
            start_missing_workers(&shared, &mut workers);
        }
        if signals.arrives_within(shared.tick()) {
            tracing::info!("stopping; work under way is stored, and will be resumed");
            signals.let_live_games_finish();
            drop(stop);
            let _ = runtime.block_on(async { tokio::time::timeout(GRACE, server).await });
            return Ok(());
        }
    }
}

/// `last_read` is the file's text at the last look, or what was wrong with it.
fn reload_settings(project: &Project, shared: &Shared, last_read: &mut Result<String, String>) {
    let loaded = Settings::load(project.repo.root(), project.repo.origin_url().as_deref());
    let read = loaded.as_ref().map(|settings| settings.text.clone()).map_err(|error| format!("{error:#}"));
    let is_unchanged = std::mem::replace(last_read, read) == *last_read;
    match loaded {
        // A file that an editor has just emptied is sound too, and has no budget. So it must read the same twice.
        Ok(settings) if is_unchanged => {
            let (old, new) = (&project.settings.server, &settings.server);
            let needs_restart = new.listen != old.listen || new.token_env != old.token_env;
            if shared.replace_settings(settings) {
                let note = if needs_restart { "; the address and its token change on a restart" } else { "" };
                tracing::info!("policy-manager.toml was read again{note}");
            }
        }
        Err(error) if !is_unchanged => tracing::warn!("the old config stays in force: {error:#}"),
        _ => {}
    }
}

/// A worker ends when its game is removed. It is started again here if the game comes back.
fn start_missing_workers(shared: &Arc<Shared>, workers: &mut HashMap<String, [JoinHandle<()>; 4]>) {
    for game in game_names(&shared.root) {
        let start = |job: fn(&Shared, &str)| {
            let (shared, game) = (shared.clone(), game.clone());
            std::thread::spawn(move || tracing::info_span!("game", game).in_scope(|| job(&shared, &game)))
        };
        let jobs: [fn(&Shared, &str); 4] = [worker::work, worker::tune_when_idle, worker::play_live, watch::watch];
        let threads = workers.entry(game.clone()).or_insert_with(|| jobs.map(start));
        for (thread, job) in threads.iter_mut().zip(jobs).filter(|(thread, _)| thread.is_finished()) {
            *thread = start(job);
        }
    }
}
