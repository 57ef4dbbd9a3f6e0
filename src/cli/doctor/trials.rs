//! What short requests show: the replies' author, token counts, tool calls and the seed.

use super::chat::{Chat, Question};
use super::report::Report;
use crate::agent::tools;
use crate::base::text::{one_line, shorten};
use crate::deploy::probes::TOOLS_PROMPT;
use crate::serve::fault::{Fault, Meaning};
use crate::serve::identity::{Identity, is_same_name};
use crate::serve::reply::Reply;
use crate::serve::{ServerKind, unparsed};

/// Room for a reasoning model to think before its call.
const CALL_TOKENS: u64 = 512;

/// The tools' definitions add more than this to any prompt that holds them.
const FEWEST_TOOL_TOKENS: u64 = 40;

/// It has many likely answers, so two seeds seldom give the same.
const OPEN_PROMPT: &str = "Invent five strange words.";
const OPEN_TOKENS: u64 = 16;

pub fn judge_first_reply(reply: &Reply, identity: &Identity, report: &mut Report) {
    if reply.content.trim().is_empty() && !reply.is_cut_in_thought() {
        report.problem(
            "its answer to a simple question was empty",
            "check the model's chat template and stop words",
        );
    }

    let is_another = !reply.model.is_empty() && !is_same_name(&reply.model, &identity.name);
    let author = shorten(&reply.model, 80);
    // vLLM answers under the first of a model's names.
    if is_another && identity.listed.contains(&reply.model) && identity.kind != ServerKind::Vllm {
        report.problem(
            &format!("another of its models answered, `{author}`"),
            "load the model that you named, or name the one that is loaded",
        );
    } else if is_another {
        report.note(
            &format!("its replies name their model `{author}`"),
            "check that it is the same model",
        );
    }

    let counts = [reply.prompt_tokens, reply.completion_tokens];
    if counts.iter().any(|tokens| tokens.unwrap_or_default() == 0) {
        report.fact("token counts", "missing");
        report.problem(
            "it counts no tokens, so a cut prompt would go unnoticed and limits are estimates",
            "use a server, or a proxy setting, that sends `usage` with a stream",
        );
    } else if reply.cached_tokens.is_some() {
        report.fact("token counts", "prompt, cached and reply");
    } else {
        report.fact("token counts", "prompt and reply");
    }
}

fn way_to_tools(kind: ServerKind) -> &'static str {
    match kind {
        ServerKind::LlamaCpp => {
            "start llama-server with --jinja and a --chat-template-file that lists tools"
        }
        ServerKind::Ollama => "use a model with tools, or give it a TEMPLATE that lists .Tools",
        ServerKind::Vllm => "start vLLM with --enable-auto-tool-choice and --tool-call-parser NAME",
        ServerKind::Sglang => "start SGLang with --tool-call-parser NAME",
        ServerKind::LmStudio | ServerKind::Other => {
            "use a model and a chat template that support tools"
        }
    }
}

/// What is wrong with a reply that should have been a call.
fn missing_call(reply: &Reply, without_tools: &Reply) -> Option<String> {
    if reply
        .tool_calls
        .iter()
        .any(|call| tools::Action::of(call).is_ok())
    {
        return None;
    }
    if unparsed::has_call_in_text(reply, &tools::DEFINITIONS) {
        return Some("the model's tool calls come back as text".to_owned());
    }
    if let Some(with) = reply.whole_prompt_tokens()
        && let Some(without) = without_tools.whole_prompt_tokens()
        && with < without.saturating_add(FEWEST_TOOL_TOKENS)
    {
        return Some("its chat template drops the tools".to_owned());
    }
    let said = shorten(&one_line(&reply.content), 60);
    Some(format!(
        "the model made no usable tool call, and said \"{said}\""
    ))
}

/// Whether a request failed for a reason that says nothing of what it tried.
pub fn is_inconclusive(fault: &Fault) -> bool {
    matches!(fault, Fault::Silent(_) | Fault::OutOfTime)
        || matches!(fault.meaning(), Meaning::Busy | Meaning::Exhausted)
}

pub async fn try_tools(chat: &Chat, first_reply: &Reply, report: &mut Report) {
    let room = report.context.unwrap_or(u64::MAX) / 4;
    let question = Question {
        tools: Some(&tools::DEFINITIONS),
        ..Question::greedy(TOOLS_PROMPT, CALL_TOKENS.min(room).max(1))
    };
    let wrong = match chat.ask(&question).await {
        Ok(reply) if reply.is_cut_in_thought() => {
            return report.fact("tool calls", "not known: the model was still thinking");
        }
        Err(fault) if is_inconclusive(&fault) => {
            return report.fact("tool calls", &format!("not known: {fault}"));
        }
        Ok(reply) => missing_call(&reply, first_reply),
        Err(fault) => Some(format!("a request with tools fails ({fault})")),
    };

    let Some(wrong) = wrong else {
        return report.fact("tool calls", "work");
    };
    report.fact("tool calls", "do not work");
    report.problem(
        &format!("{wrong}, so it cannot run tasks"),
        way_to_tools(chat.client.kind),
    );
}

enum Seed {
    Heeded,
    Ignored,
    /// Every reply was the same, or showed nothing.
    Unclear,
}

/// Absent if the server does not take the seed.
async fn sample(chat: &Chat, seed: u32) -> Result<Option<String>, Fault> {
    let question = Question {
        temperature: 1.0,
        seed,
        ..Question::greedy(OPEN_PROMPT, OPEN_TOKENS)
    };
    let reply = chat.ask(&question).await?;
    if reply.no_seed {
        return Ok(None);
    }
    Ok(Some(reply.reasoning + &reply.content))
}

async fn seed(chat: &Chat) -> Result<Seed, Fault> {
    // The first request fills the prompt cache, which can itself change a reply.
    let Some(other) = sample(chat, 2).await? else {
        return Ok(Seed::Ignored);
    };
    let first = sample(chat, 1).await?;
    if first != sample(chat, 1).await? {
        return Ok(Seed::Ignored);
    }
    if first == Some(other) {
        return Ok(Seed::Unclear);
    }
    Ok(Seed::Heeded)
}

pub async fn try_seed(chat: &Chat, report: &mut Report) {
    match seed(chat).await {
        Ok(Seed::Heeded) => report.fact("seed", "heeded: the same seed gave the same reply"),
        Ok(Seed::Unclear) => report.fact("seed", "not known: two seeds gave the same reply"),
        Ok(Seed::Ignored) => {
            report.fact("seed", "not heeded");
            report.note(
                "the same seed does not give the same reply, so a rerun will differ",
                "measure several replicates, with `n`",
            );
        }
        Err(fault) => report.fact("seed", &format!("not known: {fault}")),
    }

    if chat.refuses_temperature {
        report.note(
            "it takes no temperature but its own",
            "leave `sampling.temperature` out",
        );
    }
}
