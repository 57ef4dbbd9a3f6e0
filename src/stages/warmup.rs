//! Probes every new or restarted server, so that a broken one fails here and does not score zero.

use super::preflight::Ready;
use super::{Site, deploy, stage};
use crate::agent::tools;
use crate::base::text::{one_line, shorten};
use crate::base::{Error, Result, blocking};
use crate::engine::evidence::{Draft, no_content};
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Digest, Inputs, Job, NodeId, Stamp, Value, Values, Work};
use crate::plan::Probe;
use crate::serve::client::{Client, Request};
use crate::serve::deployment::{Deployment, Qualify, Replica};
use crate::serve::fault::Fault;
use crate::serve::reply::Reply;
use serde_json::{Value as Json, json};
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

pub const STAGE: Stage = stage("warmup", 1, Kind::Observe);
pub const NODE: &str = "warmup";

/// Room for a reasoning model to think, and an end to one that rambles.
const MAX_TOKENS: u64 = 2048;
/// A probe's prompt is short, so a server has no cause to be silent for as long as in a task.
const MAX_SILENCE: Duration = Duration::from_secs(300);
const TRIES: u32 = 3;

const CHAT_PROMPT: &str = "What colour is the sky on a clear day? Answer in one short sentence.";
const TOOLS_PROMPT: &str = "Use write_file with path \"out.txt\" and content \"banana\".";

pub struct Warmup {
    pub site: Arc<Site>,
    pub preflight: NodeId,
    pub deploy: NodeId,
}

/// Probes one deployment's replicas, at first and after each recovery.
pub struct Prober {
    site: Arc<Site>,
    ready: Arc<Ready>,
    deployment: String,
    stamp: Stamp,
    cancel: CancellationToken,
}

/// Requests to one server, kept with their replies.
struct Interview<'a> {
    site: &'a Site,
    client: Client,
    exchanges: Vec<Json>,
}

impl Interview<'_> {
    /// The first try is greedy; later ones sample as the campaign does.
    async fn ask(&mut self, probe: Probe, messages: &[Json], number: u32) -> Result<Reply, Fault> {
        let mut sampling = self.site.setup.sampling.fields(number);
        sampling.extend((number == 0).then(|| ("temperature".to_owned(), 0.into())));
        let tools = (probe == Probe::Tools).then(|| &*tools::DEFINITIONS);
        let max_tokens = Some(MAX_TOKENS.min(self.site.serve.context.unwrap_or(u64::MAX) / 2));
        let request = Request {
            messages,
            tools,
            sampling: &sampling,
            max_tokens,
            silence: self.site.serve.silence().min(MAX_SILENCE),
            deadline: None,
        };
        let mut reply = Reply::default();
        let outcome = self.client.chat(&request, &mut reply).await;
        let fault = outcome.as_ref().err().map(Fault::to_string);
        self.exchanges
            .push(json!({"probe": probe, "messages": messages, "sampling": sampling, "reply": reply, "fault": fault}));
        outcome.map(|()| reply)
    }

    /// The inner error says what was wrong with the model's answer.
    async fn try_once(&mut self, probe: Probe, number: u32) -> Result<Result<(), String>, Fault> {
        let prompt = if probe == Probe::Chat { CHAT_PROMPT } else { TOOLS_PROMPT };
        let mut messages = vec![json!({"role": "user", "content": prompt})];
        let reply = self.ask(probe, &messages, number).await?;
        if probe == Probe::Chat {
            let is_thinking = reply.is_cut() && !reply.reasoning.trim().is_empty();
            return Ok(if reply.content.trim().is_empty() && !is_thinking {
                Err("the answer was empty".to_owned())
            } else {
                Ok(())
            });
        }
        if reply.is_cut() || !reply.tool_calls.iter().any(|call| tools::Action::of(call).is_ok()) {
            let calls = reply.tool_calls.iter().map(|call| format!(" {}({})", call.name, call.arguments));
            let said = shorten(&one_line(&(reply.content.clone() + &calls.collect::<String>())), 200);
            return Ok(Err(format!("the model made no usable tool call; it said: {said}")));
        }
        messages.push(reply.as_message());
        messages.extend(
            reply
                .tool_calls
                .iter()
                .map(|call| json!({"role": "tool", "tool_call_id": call.id, "content": "wrote 6 bytes to out.txt"})),
        );
        let follow_up = self.ask(probe, &messages, number).await?;
        Ok(if follow_up.is_empty() { Err("the model did not reply to the tool's result".to_owned()) } else { Ok(()) })
    }

    async fn probe(&mut self, probe: Probe) -> Result<()> {
        let mut cause = String::new();
        for number in 0..TRIES {
            cause = match self.try_once(probe, number).await {
                Ok(Ok(())) => return Ok(()),
                Ok(Err(cause)) => cause,
                Err(fault @ Fault::Silent(_)) => return Err(failure(probe, &fault.to_string())),
                Err(fault) => {
                    tokio::time::sleep(Duration::from_secs((TRIES - 1 - number).min(number + 1).into())).await;
                    fault.to_string()
                }
            };
        }
        Err(failure(probe, &cause))
    }
}

fn failure(probe: Probe, cause: &str) -> Error {
    match probe {
        Probe::Chat => Error::failed(format!("the `chat` probe failed: {cause}")),
        Probe::Tools => Error::failed(format!("the `tools` probe failed: {cause}")).hint(
            "the chat template may drop tools. Give llama.cpp one that lists them (--chat-template-file), or vLLM --enable-auto-tool-choice and --tool-call-parser",
        ),
    }
}

impl Prober {
    /// Whether a server that has failed a cell can still answer anything.
    pub async fn is_stuck(&self, client: &Client) -> bool {
        let mut interview = Interview { site: &self.site, client: client.clone(), exchanges: Vec::new() };
        matches!(interview.try_once(Probe::Chat, 0).await, Err(Fault::Infrastructure(_) | Fault::Silent(_)))
    }

    async fn probe(&self, replica: &Arc<Replica>) -> Result<()> {
        let draft = Draft::begin(&self.site.folder, NODE, &self.stamp)?;
        let mut interview = Interview { site: &self.site, client: replica.client(), exchanges: Vec::new() };
        let all = async {
            for probe in &self.site.setup.warmup {
                interview.probe(*probe).await?;
            }
            Ok(())
        };
        let outcome = self.cancel.run_until_cancelled(all).await.unwrap_or(Err(Error::interrupted()));
        let (exchanges, failure) = (interview.exchanges, outcome.as_ref().err().map(|error| error.message.clone()));
        let facts = json!({"probes": self.site.setup.warmup});
        let circumstances = json!({"deployment": self.deployment, "replica": replica.number});
        let attempt = blocking(move || {
            draft.write_json("probes.json", &json!({"format": 1, "exchanges": exchanges}))?;
            draft.end(&facts, circumstances, failure)
        });
        replica.set_probed_by(&attempt.await?.folder);
        match outcome {
            Err(error) if !error.is_interrupt() => {
                Err(Error { message: format!("{}{}", error.message, replica.log_tail().await), ..error })
            }
            outcome => outcome,
        }
    }
}

#[async_trait::async_trait]
impl Qualify for Prober {
    async fn qualify(&self, replica: &Arc<Replica>) -> Result<()> {
        deploy::confirm(&self.site, &self.ready.pins, replica).await?;
        self.probe(replica).await
    }
}

#[async_trait::async_trait]
impl Work for Warmup {
    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(self.site.setup.inputs().with("warmup", Digest::of_json(&self.site.setup.warmup)))
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let deployment = job.values.detail::<Deployment>(self.deploy)?;
        let (site, ready) = (self.site.clone(), job.values.detail(self.preflight)?);
        let prober = Prober { site, ready, deployment: deployment.name.clone(), stamp: job.stamp, cancel: job.cancel };
        // Every probe is let finish, so that each is on the record whole.
        let outcomes =
            futures_util::future::join_all(deployment.replicas().iter().map(|replica| prober.probe(replica))).await;
        outcomes.into_iter().collect::<Result<()>>()?;
        Ok(no_content().with_detail(Arc::new(prober)))
    }
}
