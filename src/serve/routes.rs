//! Requests for a server's facts, and what it means when one fails.

use super::backoff::Backoff;
use super::client::{Client, failure_at};
use super::fault::{Fault, Meaning};
use crate::base::{Error, Result};
use parking_lot::Mutex;
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// How long a request is tried again: after a rate limit, and after any other failure.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(1200);
const PATIENCE: Duration = Duration::from_secs(15);
/// For a route without which a server can still be pinned.
const SHORT_PATIENCE: Duration = Duration::from_secs(2);

/// Answers that need not be asked for again, by route. Null stands for a route that is absent.
pub type Unchanging = BTreeMap<String, Json>;

/// One round of questions to a server. A route that gives nothing answers null.
pub struct Routes<'a> {
    client: &'a Client,
    /// With one, nothing is tried twice, and nothing is waited for beyond it.
    deadline: Option<Instant>,
    unchanging: Mutex<Arc<Unchanging>>,
    /// The routes that neither answered nor were absent, each with its failure.
    failures: Mutex<Vec<(String, Error)>>,
}

/// Whether a failure says nothing of the route itself.
fn is_transient(fault: &Fault) -> bool {
    fault.meaning() == Meaning::Busy
        || fault
            .status()
            .is_none_or(|status| status >= 500 && status != 501)
}

fn is_no_such_route(fault: &Fault) -> bool {
    matches!(fault.status(), Some(404 | 405 | 501))
}

/// Whether the server is there. It need not have a list of models.
pub async fn confirm_answering(client: &Client) -> Result<()> {
    let url = client.models_url();
    match client.get(&url).await {
        Err(fault) if !is_no_such_route(&fault) => Err(failure_at(&url, &fault)),
        _ => Ok(()),
    }
}

pub async fn models(client: &Client) -> Result<Json> {
    Routes::patient(client).models().await
}

impl<'a> Routes<'a> {
    pub fn patient(client: &'a Client) -> Self {
        Self {
            client,
            deadline: None,
            unchanging: Mutex::default(),
            failures: Mutex::default(),
        }
    }

    pub fn within(client: &'a Client, time: Duration, unchanging: Arc<Unchanging>) -> Self {
        Self {
            deadline: Some(Instant::now() + time),
            unchanging: unchanging.into(),
            ..Self::patient(client)
        }
    }

    pub fn base(&self) -> &str {
        &self.client.base
    }

    pub fn unanswered(&self) -> Option<Error> {
        self.failures.lock().first().map(|(_, error)| error.clone())
    }

    /// Of any route that ends in these words.
    pub fn has_failed(&self, ending: &str) -> bool {
        let failures = self.failures.lock();
        failures.iter().any(|(path, _)| path.ends_with(ending))
    }

    pub fn unchanging(&self) -> Arc<Unchanging> {
        self.unchanging.lock().clone()
    }

    pub fn kept(&self, key: &str) -> Option<Json> {
        self.unchanging.lock().get(key).cloned()
    }

    pub fn keep(&self, key: &str, answer: Json) {
        Arc::make_mut(&mut self.unchanging.lock()).insert(key.to_owned(), answer);
    }

    fn note_unanswered(&self, path: &str, error: Error) -> Json {
        self.failures.lock().push((path.to_owned(), error));
        Json::Null
    }

    async fn send_once(&self, url: &str, body: Option<&Json>) -> Result<Json, Fault> {
        match body {
            Some(body) => self.client.post(url, body).await,
            None => self.client.get(url).await,
        }
    }

    async fn send(
        &self,
        url: &str,
        body: Option<&Json>,
        patience: Duration,
    ) -> Result<Json, Fault> {
        if let Some(deadline) = self.deadline {
            let answer = timeout_at(deadline, self.send_once(url, body)).await;
            return answer.unwrap_or(Err(Fault::Broken("no answer in time".to_owned())));
        }

        let mut rate_limit = Backoff::new(RATE_LIMIT_PATIENCE);
        let mut other = Backoff::new(patience);
        loop {
            let fault = match self.send_once(url, body).await {
                Err(fault @ Fault::Unreachable(_)) => return Err(fault),
                Err(fault) if is_transient(&fault) => fault,
                answer => return answer,
            };
            let backoff = if fault.status() == Some(429) || fault.retry_after().is_some() {
                &mut rate_limit
            } else {
                &mut other
            };
            if !backoff.wait(fault.retry_after()).await {
                return Err(fault);
            }
        }
    }

    /// Null if the server has no list.
    pub async fn models(&self) -> Result<Json> {
        let url = self.client.models_url();
        match self.send(&url, None, PATIENCE).await {
            Ok(models) => Ok(models),
            Err(fault) if is_no_such_route(&fault) => {
                Ok(self.note_unanswered("models", failure_at(&url, &fault)))
            }
            Err(fault) => Err(failure_at(&url, &fault)),
        }
    }

    /// Fails only if it stays unknown whether the server has the route.
    async fn ask(
        &self,
        path: &str,
        body: Option<&Json>,
        patience: Duration,
    ) -> Result<Json, Fault> {
        if let Some(answer) = self.kept(path) {
            return Ok(answer);
        }

        let url = self.client.url_beside(path);
        let is_absent = match self.send(&url, body, patience).await {
            // LM Studio answers an unknown route with a 200.
            Ok(answer) if answer.is_null() || answer["error"].is_string() => true,
            Ok(answer) => return Ok(answer),
            Err(fault) if is_transient(&fault) => return Err(fault),
            // A gateway may keep all but its API from everyone. Or else the key is wrong today.
            Err(fault) if fault.is_unauthorized() && self.deadline.is_some() => return Err(fault),
            Err(fault) => is_no_such_route(&fault) || fault.is_unauthorized(),
        };
        if is_absent {
            self.keep(path, Json::Null);
        }
        Ok(Json::Null)
    }

    fn failure(&self, path: &str, fault: &Fault) -> Error {
        failure_at(&self.client.url_beside(path), fault)
            .hint("no pin was changed; try again once the server answers")
    }

    /// For a route of the basic facts. It may fail only as every unknown route does here.
    pub async fn get_basic(&self, path: &str) -> Result<Json> {
        let fault = match self.ask(path, None, PATIENCE).await {
            Ok(answer) => return Ok(answer),
            Err(fault) => fault,
        };

        let error = self.failure(path, &fault);
        if self.deadline.is_some() {
            return Ok(self.note_unanswered(path, error));
        }
        if !self.fails_like_any_unknown_route(&fault).await {
            return Err(error);
        }
        self.keep(path, Json::Null);
        Ok(self.note_unanswered(path, error))
    }

    async fn fails_like_any_unknown_route(&self, fault: &Fault) -> bool {
        let url = self.client.url_beside("mmbt-no-such-route");
        let answer = self.client.get(&url).await;
        answer.is_err_and(|other| other.status() == fault.status())
            && confirm_answering(self.client).await.is_ok()
    }

    pub async fn get(&self, path: &str) -> Json {
        let answer = self.ask(path, None, SHORT_PATIENCE).await;
        answer.unwrap_or_else(|fault| self.note_unanswered(path, self.failure(path, &fault)))
    }

    pub async fn post(&self, path: &str, body: &Json) -> Json {
        let answer = self.ask(path, Some(body), SHORT_PATIENCE).await;
        answer.unwrap_or_else(|fault| self.note_unanswered(path, self.failure(path, &fault)))
    }
}
