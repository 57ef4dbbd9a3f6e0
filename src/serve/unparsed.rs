//! Tool calls that reached mmbt as text, because the server's parser did not know their format.

use super::reply::Reply;
use regex::Regex;
use serde_json::Value as Json;
use std::sync::LazyLock;

/// What opens a call in a model's own format. Only its name may follow.
const OPENINGS: [&str; 7] = [
    // Hermes, Qwen, Granite, Phi and Nemotron; then Mistral and Llama 3
    concat!(
        r"(?:<\|?(?:tool_?calls?|function_call)\|?>|\[TOOL_CALLS\]|<\|python_tag\|>)",
        r"\s*\[?\s*(?P<json>\{)"
    ),
    r"(?:<tool_call>\s*)?<function=(?P<qwen>\w+)>\s*(?:<parameter=|\{)",
    r"<tool_call>\s*(?P<glm>\w+)\s*<arg_key>",
    r"\[TOOL_CALLS\](?P<mistral>\w+)(?:\[CALL_ID\]\w*)?\[ARGS\]",
    r#"(?:<[\w:]*(?:tool_call|function_calls)>\s*)?<invoke name="(?P<xml>\w+)">\s*<parameter"#,
    // gpt-oss and Kimi; then DeepSeek and Gemma
    r"(?:<\|\S*\s*to=|<\|\S*tool_call_begin\|>\s*)functions\.(?P<prefixed>\w+)",
    r"(?:<｜\S*tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?|<\|tool_call>call:)(?P<marked>\w+)",
];

#[allow(
    clippy::unwrap_used,
    reason = "the pattern is a constant, and the tests compile it"
)]
static OPENING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?i){}", OPENINGS.join("|"))).unwrap());

fn is_tool(name: &str, tools: &Json) -> bool {
    // The API allows no dot in a name, so a tool that had one is offered with `_`.
    let name = name.replace('.', "_");
    tools
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|tool| tool["function"]["name"].as_str())
        .any(|offered| offered.replace('.', "_") == name)
}

/// Whether `text` starts with a whole call in JSON, and what follows that call.
fn after_json_call<'a>(text: &'a str, tools: &Json) -> Option<&'a str> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Json>();
    let value = values.next()?.ok()?;
    let call = value.get(0).unwrap_or(&value);
    let has_arguments = call.get("arguments").or(call.get("parameters")).is_some();
    if !has_arguments || !is_tool(call["name"].as_str()?, tools) {
        return None;
    }
    Some(&text[values.byte_offset()..])
}

fn holds_call(text: &str, tools: &Json) -> bool {
    let text = text.trim();
    if text.starts_with(['{', '[']) && after_json_call(text, tools) == Some("") {
        return true;
    }

    // Llama 4 and LFM write a list of Python calls.
    let list = text
        .trim_start_matches("<|tool_call_start|>")
        .trim_start_matches("<|python_start|>");
    if let Some((name, arguments)) = list.strip_prefix('[').and_then(|list| list.split_once('('))
        && is_tool(name, tools)
        && arguments.contains(")]")
    {
        return true;
    }

    if !text.contains(['<', '[']) {
        return false;
    }

    for opening in OPENING.captures_iter(text) {
        // An example in a sentence has prose on both sides. A call starts a line, or ends the
        // reply.
        let before = text[..opening.get_match().start()].trim_end_matches(' ');
        let stands_alone =
            before.is_empty() || before.ends_with('\n') || text.ends_with(['>', '}', ']']);
        let is_whole = match opening.name("json") {
            Some(brace) => after_json_call(&text[brace.start()..], tools).is_some(),
            None => opening
                .iter()
                .skip(1)
                .flatten()
                .any(|name| is_tool(name.as_str(), tools)),
        };
        if stands_alone && is_whole {
            return true;
        }
    }
    false
}

/// Whether a reply without calls holds a well-formed call of one of these tools in its text.
pub fn has_call_in_text(reply: &Reply, tools: &Json) -> bool {
    // A reasoning parser can swallow the call along with the thoughts before it.
    let text = if reply.content.trim().is_empty() {
        &reply.reasoning
    } else {
        &reply.content
    };
    holds_call(text, tools)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(text: &str) -> bool {
        holds_call(text, &serde_json::json!([{"function": {"name": "bash"}}]))
    }

    #[test]
    fn a_whole_call_in_a_model_s_own_format_is_found() {
        for text in [
            "<tool_call>\n{\"name\": \"bash\", \"arguments\": {\"command\": \"ls\"}}\n</tool_call>",
            r#"I will look. <tool_call>{"arguments": {}, "name": "bash"}</tool_call>"#,
            "<tool_call>{\"name\": \"bash\", \"arguments\": {}}</tool_call>\nNow I wait.",
            r#"[TOOL_CALLS] [{"name": "bash", "arguments": {"command": "ls"}}]"#,
            r#"[bash(command="ls")]"#,
            r#"[TOOL_CALLS]bash[ARGS]{"command": "ls"}"#,
            r#"<|python_tag|>{"name": "bash", "parameters": {"command": "ls"}}"#,
            r#"{"name": "bash", "parameters": {"command": "ls"}}"#,
            "<tool_call>\n<function=bash>\n<parameter=command>ls</parameter>\n\
             </function>\n</tool_call>",
            "<tool_call>bash\n<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>",
            "<|channel|>commentary to=functions.bash <|constrain|>json<|message|>\
             {\"command\": \"ls\"}",
        ] {
            assert!(holds(text), "{text}");
        }
    }

    #[test]
    fn prose_about_calls_and_a_call_that_the_model_botched_are_not() {
        for text in [
            "I would use the <tool_call> tag, but there is no need.",
            r#"One writes `<tool_call>{"name": "bash", "arguments": {}}</tool_call>` to run it."#,
            r#"<tool_call>{"name": "bash", "arguments": {"command": </tool_call>"#,
            r#"<tool_call>{"name": "python", "arguments": {}}</tool_call>"#,
            r#"{"name": "bash", "born": 1989}"#,
            "",
        ] {
            assert!(!holds(text), "{text}");
        }
    }
}
