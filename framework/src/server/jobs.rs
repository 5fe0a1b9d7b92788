//! A thread that does the API's work on the repository and the store. It takes no game's lock, so it never waits long.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};

use anyhow::{Result, anyhow};

use super::shared::Shared;
use crate::project::Project;

/// For each game, a figure no lower than its queue's length. Counting for every request would cost more than storing.
pub type QueueBounds = HashMap<String, u32>;
/// Does its work, and returns what sends the answer once the work is known to be on disk, or not.
type Job = Box<dyn FnOnce(&Project, &mut QueueBounds) -> Reply + Send>;
type Reply = Box<dyn FnOnce(Result<()>)>;

const MOST_AT_ONCE: usize = 64;

#[derive(Clone)]
pub struct JobThread(mpsc::Sender<Job>);

impl JobThread {
    /// Only one that `writes` gathers waiting requests into one transaction.
    pub fn open(shared: Arc<Shared>, writes: bool) -> Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        std::thread::Builder::new().spawn(move || {
            let (mut project, mut bounds) = (None, QueueBounds::new());
            while let Ok(first) = jobs.recv() {
                let batch: Vec<Job> =
                    [first].into_iter().chain(jobs.try_iter().take(if writes { MOST_AT_ONCE } else { 0 })).collect();
                if let Err(error) = shared.project(&mut project).and_then(|project| serve(project, &mut bounds, batch))
                {
                    tracing::warn!("{error:#}");
                }
            }
        })?;
        Ok(Self(sender))
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Project, &mut QueueBounds) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = tokio::sync::oneshot::channel();
        let _ = self.0.send(Box::new(|project, bounds| {
            let result = work(project, bounds);
            Box::new(|stored| drop(reply.send(stored.and(result))))
        }));
        answer.await.map_err(|_| anyhow!("the request could not be served; the daemon's log says why"))?
    }
}

/// Requests that are waiting together share one transaction, and so one flush to disk.
fn serve(project: &Project, bounds: &mut QueueBounds, batch: Vec<Job>) -> Result<()> {
    let is_shared = batch.len() > 1;
    if is_shared {
        project.store.begin()?;
    }
    // A panic costs one request, and not the API.
    let replies: Vec<Reply> =
        batch.into_iter().flat_map(|job| catch_unwind(AssertUnwindSafe(|| job(project, bounds)))).collect();
    let stored = if is_shared { project.store.commit() } else { Ok(()) };
    replies.into_iter().for_each(|reply| reply(stored.as_ref().copied().map_err(|error| anyhow!("{error:#}"))));
    Ok(())
}
