//! The node that asks a batch's unanswered items, as many at once as there are slots.

use super::ask::{self, Order, Outcome};
use super::batch::{Attempts, BatchInGraph};
use super::log::{Entry, Log};
use super::replies::Replies;
use crate::base::error::Class;
use crate::base::text::count;
use crate::base::{Error, Result, blocking, console};
use crate::deploy::prober::Prober;
use crate::engine::lines::Lines;
use crate::engine::{Digest, Folder, Inputs, Job, Output, Recall, Stamp, Value, Values, Work};
use crate::plan::dataset::{QUESTIONS_FILE, Question};
use crate::plan::pipeline::Serve;
use crate::plan::record;
use crate::workloads::cells::runner::Runner;
use crate::workloads::retry::{MAX_ATTEMPTS, Retry};
use parking_lot::Mutex;
use serde_json::{Map, Value as Json};
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The items that this process has set out to ask, and has asked. They are for its progress.
pub static ITEMS_WANTED: AtomicUsize = AtomicUsize::new(0);
pub static ITEMS_ASKED: AtomicUsize = AtomicUsize::new(0);

/// So many items in a row without a reply say that the fault is not in the items.
const MAX_FAILURES_IN_A_ROW: usize = 8;
/// A server may refuse one item in this many, for what that item holds.
const ITEMS_FOR_EACH_REFUSAL: usize = 50;
const SHOWN_CUTS: usize = 5;

#[derive(Clone)]
pub struct Ask {
    pub of: BatchInGraph,
    pub warmup: Output<Prober>,
    pub runner_for: fn(&Serve) -> &'static dyn Runner,
    /// The next node may take the slots that the last replies leave free.
    pub may_overlap: bool,
}

fn value_of(attempts: &Attempts) -> Result<Value> {
    Ok(Value::new(Digest::of_json(&attempts.inputs()?)))
}

impl Ask {
    fn folder(&self) -> &Arc<Folder> {
        &self.of.candidates.base.folder
    }

    /// The items without a reply. Of several with one question, the first is asked for all.
    fn missing(&self, attempts: &Attempts) -> Result<Vec<usize>> {
        let batch = &self.of.batch;
        let replies = Replies::read(self.folder(), batch, attempts)?;
        let mut seen = HashSet::new();
        let mut missing = Vec::new();
        for (item, listed) in batch.dataset.listed.iter().enumerate() {
            if replies.place_of(listed.question).is_none() && seen.insert(listed.question) {
                missing.push(item);
            }
        }
        Ok(missing)
    }

    /// How many items would be asked in place of a reply that is on the record.
    pub fn superseding(&self, values: &Values) -> Result<usize> {
        let batch = &self.of.batch;
        let attempts = self.of.attempts(values)?;
        let missing = self.missing(&attempts)?.len();

        let mut on_record = 0;
        let ledger = self.folder().ledger();
        let node = batch.node();
        let last = ledger
            .attempts_at(&node)
            .rfind(|attempt| attempt.is_valid());
        for attempt in ledger
            .attempts_at(&node)
            .filter(|attempt| attempt.is_valid())
        {
            if last.is_some_and(|last| last.key == attempt.key) {
                on_record += attempt.facts::<super::log::Facts>()?.lines;
            }
        }
        let in_use = batch.dataset.items - missing + attempts.exclusions.len();
        Ok(on_record.saturating_sub(in_use).min(missing))
    }
}

#[async_trait::async_trait]
impl Work for Ask {
    fn inputs(&self, values: &Values) -> Result<Inputs> {
        let stamp = self.of.stamp(values);
        let stamp = stamp.ok_or_else(|| Error::failed("it is not settled what is served"))?;
        Ok(stamp.inputs)
    }

    fn recall(&self, stamp: &Stamp, values: &Values) -> Result<Recall> {
        let attempts = self.of.attempts(values)?;
        let missing = self.missing(&attempts)?.len();
        if missing == 0 {
            return value_of(&attempts).map(Recall::Fresh);
        }

        let batch = &self.of.batch;
        let items = count(batch.dataset.items, "item");
        Ok(Recall::Stale(if attempts.valid.is_empty() {
            format!(
                "{items}: {}",
                self.folder().why_unobserved(&batch.node(), stamp)
            )
        } else {
            format!("no reply yet to {missing} of {items}")
        }))
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let prober = job.values.output(self.warmup)?;
        let attempts = self.of.attempts(&job.values)?;
        let stamp = job.stamp.clone();
        let node = self.clone();
        let asking = blocking(move || Asking::begin(node, prober, &attempts, stamp)).await?;

        let running = &asking.prober.running;
        let slots = running.campaign.serve.slots() as usize * running.deployment.replicas().len();
        futures_util::future::join_all((0..slots).map(|_| asking.work(&job))).await;
        blocking(move || asking.end()).await?;
        value_of(&self.of.attempts(&job.values)?)
    }
}

#[derive(Default)]
struct Tally {
    /// The place in `missing` of the next item to ask.
    next: usize,
    answered: usize,
    cuts: usize,
    failures_in_a_row: usize,
    /// They are entered only if they stay few.
    refused: Vec<Entry>,
    /// The first item's fault that outlasted its attempts.
    failure: Option<Error>,
    /// Why no further item is asked.
    stop: Option<Error>,
}

/// One attempt in progress.
struct Asking {
    node: Arc<Ask>,
    prober: Arc<Prober>,
    questions: Lines,
    missing: Vec<usize>,
    sampling: Map<String, Json>,
    log: Log,
    tally: Mutex<Tally>,
}

fn refusal_of(refused: &[Entry]) -> Option<Error> {
    let first = refused.first()?;
    let error = Error::setup(format!(
        "the server refuses {}, such as {}: {}",
        count(refused.len(), "item"),
        first.item,
        first.detail.as_deref().unwrap_or_default()
    ));
    Some(
        error.hint(
            "mend the server or its chat template, and build again; the replies so far are kept",
        ),
    )
}

impl Asking {
    fn begin(
        node: Arc<Ask>,
        prober: Arc<Prober>,
        attempts: &Attempts,
        stamp: Stamp,
    ) -> Result<Self> {
        let batch = &node.of.batch;
        let dataset = &batch.dataset;
        let running = &prober.running;
        let missing = node.missing(attempts)?;
        let questions = record::open_lines(node.folder(), dataset.questions, QUESTIONS_FILE)?;
        let sampling = running.campaign.setup.sampling.fields(batch.replicate);

        let limits = dataset.limits.clone();
        let log = Log::begin(running, &batch.node(), stamp, limits, sampling.clone())?;
        ITEMS_WANTED.fetch_add(missing.len(), Ordering::Relaxed);
        Ok(Self {
            node,
            prober,
            questions,
            missing,
            sampling,
            log,
            tally: Mutex::default(),
        })
    }

    fn next_item(&self) -> Option<usize> {
        let mut tally = self.tally.lock();
        if tally.stop.is_some() {
            return None;
        }
        tally.next += 1;
        self.missing.get(tally.next - 1).copied()
    }

    /// Keeps one slot busy.
    async fn work(&self, job: &Job) {
        while let Some(item) = self.next_item() {
            match self.ask_until_answered(job, item).await {
                Ok(()) => ITEMS_ASKED.fetch_add(1, Ordering::Relaxed),
                Err(error) => {
                    self.tally.lock().stop.get_or_insert(error);
                    return;
                }
            };
        }
        if self.node.may_overlap {
            job.leave_pool();
        }
    }

    /// An error stops the whole batch.
    async fn ask_until_answered(&self, job: &Job, item: usize) -> Result<()> {
        let question: Question = self.questions.parse(item)?;
        let running = &self.prober.running;
        let serve = &running.campaign.serve;
        let mut retry = Retry::new(&self.prober, (self.node.runner_for)(serve));
        loop {
            let slot = retry.slot(job).await?;
            let order = Order {
                question: &question,
                sampling: &self.sampling,
                limits: &self.node.of.batch.dataset.limits,
                silence: serve.silence(),
                spool: self.log.spool(item),
                cancel: &job.cancel,
            };
            let (mut entry, outcome) = ask::ask(&slot, order).await;
            entry.job = running.platform.job_id_of(&slot.client);

            let fault = match outcome {
                Outcome::Ended => {
                    slot.finished_a_cell();
                    return self.enter_answer(entry);
                }
                Outcome::Refused => return self.enter_refusal(entry),
                Outcome::Cut(fault) => fault,
            };
            // A reply that had not begun is not lost by Ctrl-C, or by a want of credit or of a key.
            let is_about_item = !fault.is_interrupt() && fault.class != Class::Setup;
            if is_about_item || entry.reply.chunks > 0 {
                self.log.push(entry)?;
            }
            if fault.is_interrupt() {
                return Err(fault);
            }

            self.warn_of_cut(&question, &fault);
            if !retry.recover(job, Some(slot), &fault).await? {
                return self.enter_failure(&question, fault);
            }
        }
    }

    fn warn_of_cut(&self, question: &Question, fault: &Error) {
        let mut tally = self.tally.lock();
        tally.cuts += 1;
        if tally.cuts <= SHOWN_CUTS && fault.class != Class::Setup {
            let cell = self.node.of.batch.cell_id(&question.id);
            let campaign = &self.node.folder().name;
            console::warn(format_args!(
                "{campaign}:{cell}: a reply is excluded: {fault}"
            ));
        }
    }

    fn enter_answer(&self, entry: Entry) -> Result<()> {
        self.log.push(entry)?;
        let mut tally = self.tally.lock();
        tally.answered += 1;
        tally.failures_in_a_row = 0;
        Ok(())
    }

    fn enter_refusal(&self, entry: Entry) -> Result<()> {
        let mut tally = self.tally.lock();
        tally.refused.push(entry);
        tally.failures_in_a_row += 1;
        let allowed = self
            .node
            .of
            .batch
            .dataset
            .items
            .div_ceil(ITEMS_FOR_EACH_REFUSAL);
        if tally.refused.len() <= allowed && tally.failures_in_a_row < MAX_FAILURES_IN_A_ROW {
            return Ok(());
        }
        refusal_of(&tally.refused).map_or(Ok(()), Err)
    }

    fn enter_failure(&self, question: &Question, fault: Error) -> Result<()> {
        if fault.class == Class::Setup {
            return Err(fault);
        }
        let error = Error::failed(format!(
            "{MAX_ATTEMPTS} replies to {} were cut; the last: {fault}",
            question.id
        ))
        .hint("the other replies are kept; build again to ask what is missing");

        let mut tally = self.tally.lock();
        tally.failures_in_a_row += 1;
        if tally.failures_in_a_row >= MAX_FAILURES_IN_A_ROW {
            return Err(error);
        }
        tally.failure.get_or_insert(error);
        Ok(())
    }

    fn end(self) -> Result<()> {
        let mut tally = self.tally.into_inner();
        let has_no_reply = tally.answered == 0 && self.missing.len() == self.questions.count();
        if has_no_reply && tally.stop.is_none() {
            tally.stop = refusal_of(&tally.refused);
        }
        // Otherwise they are asked again by the next build, since the model has said nothing.
        if tally.stop.is_none() {
            let mut refused = tally.refused.into_iter();
            tally.stop = refused.try_for_each(|entry| self.log.push(entry)).err();
        }

        self.log.end()?;
        tally.stop.or(tally.failure).map_or(Ok(()), Err)
    }
}
