//! The Agent Trajectory Interchange Format, ATIF.
//! Only one line of a transcript is in memory at a time.

use super::json::{compact, known};
use super::source::{Campaign, parse_time};
use crate::agent::transcript::{self, Entry, Line};
use crate::base::text::suggest;
use crate::base::{Context, Error, Result};
use crate::engine::evidence::RECEIPT;
use crate::results::scorecard::CellScore;
use crate::serve::reply::{Call, Reply};
use serde_json::{Value as Json, json};
use std::io::Write;
use std::time::{Duration, SystemTime};

const VERSION: &str = "ATIF-v1.8";

/// The attempt that is a cell's result.
pub struct Trajectory<'a> {
    campaign: &'a Campaign,
    cell: &'a CellScore,
}

/// Whether `start` names the cell, its task or its suite.
fn is_under(cell: &CellScore, start: &str) -> bool {
    format!("{}/", cell.id()).starts_with(&format!("{}/", start.trim_matches('/')))
}

pub fn select<'a>(campaign: &'a Campaign, typed: &[String]) -> Result<Vec<Trajectory<'a>>> {
    let name = &campaign.card.campaign;
    let cells = &campaign.card.cells;
    if campaign.is_imported() {
        return Err(Error::bad_input(format!(
            "{name} is imported, and has no transcripts to make trajectories of"
        ))
        .hint("its verdicts export as csv, pr, junit, in-toto or eee"));
    }
    if let Some(stray) = typed
        .iter()
        .find(|start| !cells.iter().any(|cell| is_under(cell, start)))
    {
        let ids: Vec<_> = cells.iter().map(CellScore::id).collect();
        return Err(
            Error::bad_input(format!("--cell: {name} has no result at {stray}"))
                .hint(suggest(stray, ids.iter().map(String::as_str))),
        );
    }
    if cells.is_empty() {
        return Err(
            Error::failed(format!("no cell of {name} has a result yet")).hint("build it first")
        );
    }
    let chosen = cells
        .iter()
        .filter(|cell| typed.is_empty() || typed.iter().any(|start| is_under(cell, start)));
    Ok(chosen.map(|cell| Trajectory { campaign, cell }).collect())
}

fn tool_call(call: &Call) -> Json {
    let parsed = call.parsed_arguments().ok();
    let extra = match parsed {
        Some(_) => Json::Null,
        None => json!({"unparsed_arguments": call.arguments}),
    };
    known(json!({
        "tool_call_id": call.id,
        "function_name": call.name,
        "extra": extra,
        "arguments": parsed.unwrap_or_default(),
    }))
}

fn agent_step(reply: &Reply) -> Json {
    let tool_calls: Json = if reply.tool_calls.is_empty() {
        Json::Null
    } else {
        reply.tool_calls.iter().map(tool_call).collect()
    };
    json!({
        "source": "agent",
        "message": reply.content,
        "reasoning_content": Some(&reply.reasoning).filter(|text| !text.is_empty()),
        "tool_calls": tool_calls,
        "llm_call_count": 1,
        "metrics": known(json!({
            "prompt_tokens": reply.prompt_tokens,
            "completion_tokens": reply.completion_tokens,
            "extra": known(json!({"seconds": reply.seconds, "first_token_s": reply.first_token_s})),
        })),
        "extra": reply.finish_reason.as_ref().map(|reason| json!({"finish_reason": reason})),
    })
}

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

impl Trajectory<'_> {
    /// Its path in a folder that `-o` names.
    pub fn file(&self) -> String {
        format!(
            "{}/{}/trajectory.json",
            self.campaign.card.campaign,
            self.cell.id()
        )
    }

    /// On one line.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let Campaign { sealed, card, .. } = self.campaign;
        let cell = self.cell;
        let folder = &sealed.folder;
        let attempt = self
            .campaign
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
        let extra = known(json!({
            "campaign": card.campaign,
            "cell": cell.id(),
            "raw": cell.raw,
            "corrected": cell.corrected,
            "finish": cell.finish,
            "finish_detail": ending,
            "wall_s": cell.wall_s,
            "transcript": digest,
            "seal": sealed.seal,
        }));
        Ok(writeln!(
            out,
            r#"],"final_metrics":{},"extra":{}}}"#,
            compact(&totals),
            compact(&extra)
        )?)
    }
}
