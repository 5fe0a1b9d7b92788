//! The thread that does the API's work on the repository and the store. It takes no game's lock, so it never waits long.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};

use anyhow::{Result, anyhow};

use super::shared::Shared;
use crate::evolution::Project;

/// For each game, a figure no lower than its queue's length. Counting for every request would cost more than storing.
pub type QueueBounds = HashMap<String, u32>;
type Job = Box<dyn FnOnce(Result<&Project>, &mut QueueBounds) + Send>;

#[derive(Clone)]
pub struct Desk(mpsc::Sender<Job>);

impl Desk {
    pub fn open(shared: Arc<Shared>) -> Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        std::thread::Builder::new().spawn(move || {
            let (mut project, mut bounds) = (None, QueueBounds::new());
            for job in jobs {
                // A panic costs one request, and not the API.
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                    job(shared.project(&mut project), &mut bounds)
                }));
            }
        })?;
        Ok(Self(sender))
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Project, &mut QueueBounds) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = tokio::sync::oneshot::channel();
        let _ = self
            .0
            .send(Box::new(|project, bounds| drop(reply.send(project.and_then(|project| work(project, bounds))))));
        answer.await.map_err(|_| anyhow!("the request could not be served"))?
    }
}
