//! The parts that the trajectories of tasks and of items share.

use crate::export::json::known;
use crate::export::source::Campaign;
use crate::results::scorecard::CellScore;
use crate::serve::reply::{Call, Reply};
use serde_json::{Value as Json, json};

pub const VERSION: &str = "ATIF-v1.8";

pub fn tool_call(call: &Call) -> Json {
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

pub fn agent_step(reply: &Reply) -> Json {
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

/// What every trajectory's `extra` says of its cell. What is unknown is null.
pub fn about(campaign: &Campaign, cell: &CellScore, finish_detail: Option<&str>) -> Json {
    json!({
        "campaign": campaign.card.campaign,
        "cell": cell.id(),
        "raw": cell.raw,
        "corrected": cell.corrected,
        "finish": cell.finish,
        "finish_detail": finish_detail,
        "wall_s": cell.wall_s,
        "seal": campaign.sealed.seal,
    })
}
