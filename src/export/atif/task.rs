//! The trajectory of a task's cell. Only one line of its transcript is in memory at a time.

use super::parts::{VERSION, about, agent_step};
use crate::agent::transcript::{self, Entry, Line};
use crate::base::{Context, Error, Result};
use crate::engine::evidence::RECEIPT;
use crate::export::json::{compact, known};
use crate::export::source::{Campaign, parse_time};
use crate::results::scorecard::CellScore;
use serde_json::{Value as Json, json};
use std::io::Write;
use std::time::{Duration, SystemTime};

/// Writes the items of `steps`. The last one stays open for its tools' answers.
struct Steps<'a> {
    out: &'a mut dyn Write,
    began: SystemTime,
    count: u64,
    /// In the open step.
    results: u64,
    /// Prompt and completion, while the server has counted every reply's.
    tokens: [Option<u64>; 2],
}

impl Steps<'_> {
    fn close(&mut self) -> Result<()> {
        let has_results = std::mem::take(&mut self.results) > 0;
        if self.count > 0 {
            let ending = if has_results { "]}}" } else { "}" };
            self.out.write_all(ending.as_bytes())?;
        }
        Ok(())
    }

    fn observe(&mut self, result: &Json) -> Result<()> {
        self.results += 1;
        let before = if self.results > 1 {
            ","
        } else {
            r#","observation":{"results":["#
        };
        Ok(write!(self.out, "{before}{}", compact(result))?)
    }

    fn begin(&mut self, mut step: Json, seconds: f64) -> Result<()> {
        /// The start of the year 10000, which RFC 3339 cannot write.
        const END_OF_TIME: Duration = Duration::from_secs(253_402_300_800);
        self.close()?;
        self.count += 1;
        let at = Duration::try_from_secs_f64(seconds)
            .ok()
            .and_then(|since| self.began.checked_add(since));
        let at = at.filter(|at| *at < SystemTime::UNIX_EPOCH + END_OF_TIME);
        step["step_id"] = self.count.into();
        step["timestamp"] = json!(at.map(|at| humantime::format_rfc3339_millis(at).to_string()));
        let text = compact(&known(step));
        Ok(write!(
            self.out,
            "{}{}",
            if self.count > 1 { "," } else { "" },
            text.strip_suffix('}').unwrap_or(&text)
        )?)
    }

    fn take_in(&mut self, Line { t, entry }: Line) -> Result<()> {
        match entry {
            Entry::System { content } => {
                self.begin(json!({"source": "system", "message": content}), t)
            }
            Entry::User { content } => self.begin(json!({"source": "user", "message": content}), t),
            Entry::Assistant(reply) => {
                for (total, more) in self
                    .tokens
                    .iter_mut()
                    .zip([reply.prompt_tokens, reply.completion_tokens])
                {
                    *total = total
                        .zip(more)
                        .and_then(|(total, more)| total.checked_add(more));
                }
                self.begin(agent_step(&reply), t)
            }
            Entry::Tool { .. } if self.count == 0 => {
                Err(Error::failed("a tool answers before any step"))
            }
            Entry::Tool {
                call_id,
                content,
                seconds,
                ..
            } => self.observe(&json!({
                "source_call_id": call_id,
                "content": content,
                "extra": {"seconds": seconds},
            })),
            Entry::Start { .. } | Entry::End { .. } => Ok(()),
        }
    }
}

pub fn write(campaign: &Campaign, cell: &CellScore, out: &mut dyn Write) -> Result<()> {
    let Campaign { sealed, card, .. } = campaign;
    let folder = &sealed.folder;
    let attempt = campaign
        .attempt_of(cell)
        .ok_or_else(|| Error::failed(format!("{} has no attempt", cell.id())))?;
    let receipt = folder.receipt(&attempt)?;
    let file = attempt.path_of(transcript::FILE);
    let digest = attempt.digest_of(transcript::FILE)?;
    let shown = folder.shown(&file);

    let mut lines =
        transcript::read(folder.open_checked(&file, digest)?).map(|line| line.context(&shown));
    let Some(Entry::Start {
        model,
        sampling,
        tools,
        ..
    }) = lines.next().transpose()?.map(|line| line.entry)
    else {
        return Err(Error::failed(format!(
            "{shown} does not begin with its `start` line"
        )));
    };
    let agent = known(json!({
        "name": "mmbt",
        "version": receipt.mmbt,
        "model_name": card.model,
        "tool_definitions": tools,
        "extra": {
            "served_as": model,
            "sampling": sampling,
            "protocol": card.setup.as_ref().map(|setup| setup.protocol),
        },
    }));
    let id = compact(&json!(format!("{}/{}", card.campaign, attempt.folder)));
    write!(
        out,
        r#"{{"schema_version":"{VERSION}","session_id":{id},"agent":{},"steps":["#,
        compact(&agent)
    )?;

    let began = parse_time(&receipt.began, &folder.shown(&attempt.path_of(RECEIPT)))?;
    let mut steps = Steps {
        out,
        began,
        count: 0,
        results: 0,
        tokens: [Some(0); 2],
    };
    let mut ending = None;
    for line in lines {
        match line? {
            Line {
                entry: Entry::End { detail, .. },
                ..
            } => ending = detail,
            line => steps
                .take_in(line)
                .context(format_args!("cannot export {shown}"))?,
        }
    }
    steps.close()?;

    let totals = known(json!({
        "total_prompt_tokens": steps.tokens[0],
        "total_completion_tokens": steps.tokens[1],
        "total_steps": steps.count,
    }));
    let mut extra = about(campaign, cell, ending.as_deref());
    extra["transcript"] = json!(digest);
    Ok(writeln!(
        out,
        r#"],"final_metrics":{},"extra":{}}}"#,
        compact(&totals),
        compact(&known(extra))
    )?)
}
