//! Removes the reasoning that a server left in a reply's content.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

static TAG: LazyLock<Regex> = pattern!(
    r"(?xi-u)
    (?: <\|? | \[ | (?u:◁) ) (?<slash>/)? (?:seed:|mm:)?
    (?<name> think(?:ing)? | thoughts? | reason(?:ing)? | reflection | scratch_?pad | analysis
           | inner_monologue )
    (?: \|?> | \] | (?u:▷) )
    | <\| (?: begin_of_thought | start_thinking | (?<end> end_of_thought | end_thinking ) ) \|>
    | <\|channel>(?:thought)? | (?<gemma_end> <channel\|> )"
);

/// The header of a gpt-oss message. A server that drops special tokens leaves `assistantfinal`.
static FINAL_CHANNEL: LazyLock<Regex> =
    pattern!(r"<\|channel\|>\s*final(?:\s*<\|constrain\|>\s*[a-z]+)?\s*(?:<\|message\|>)?");

static OTHER_CHANNEL: LazyLock<Regex> = pattern!(r"<\|channel\|>\s*(?:analysis|commentary)");

/// Tokens that frame a reply and are no part of it.
const OPENERS: [&str; 2] = ["<|begin_of_solution|>", "<|START_RESPONSE|>"];
const CLOSERS: [&str; 9] = [
    "<|end_of_solution|>",
    "<|END_RESPONSE|>",
    "<|return|>",
    "<|end|>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|endoftext|>",
    "<end_of_turn>",
    "<turn|>",
];

/// The reply without its reasoning. A reply that has none is returned as it is.
pub fn strip(content: &str) -> Cow<'_, str> {
    let content = final_channel(content);
    match without_blocks(content) {
        Some(reply) => Cow::Owned(unframed(reply.trim()).to_owned()),
        None => Cow::Borrowed(unframed(content)),
    }
}

fn final_channel(content: &str) -> &str {
    if let Some(header) = FINAL_CHANNEL.find_iter(content).last() {
        return content[header.end()..].trim();
    }
    if OTHER_CHANNEL.is_match(content) {
        return "";
    }
    match content.rsplit_once("assistantfinal") {
        Some((_, reply)) => reply.trim(),
        None => content,
    }
}

/// `None` if the content has no block of reasoning.
fn without_blocks(content: &str) -> Option<String> {
    let mut reply = String::new();
    let mut copied_to = 0;
    let mut open_name: Option<String> = None;

    for tag in TAG.captures_iter(content) {
        let span = tag.get_match();
        let name = tag
            .name("name")
            .map_or("", |name| name.as_str())
            .to_ascii_lowercase();
        let closes = ["slash", "end", "gemma_end"]
            .iter()
            .any(|group| tag.name(group).is_some());
        let before = &content[copied_to..span.start()];

        if let Some(open) = &open_name {
            if closes && (*open == name || is_think(open) && is_think(&name)) {
                open_name = None;
                copied_to = span.end();
            }
            continue;
        }
        if is_ordinary_text(&name, closes, before, span.as_str(), &content[span.end()..]) {
            continue;
        }

        if !closes {
            reply.push_str(before);
            open_name = Some(name);
        } else if copied_to == 0 || !content[span.end()..].trim_start().is_empty() {
            // The chat template opened the block, so all that came before is reasoning.
            reply.clear();
        } else {
            reply.push_str(before);
        }
        copied_to = span.end();
    }

    if copied_to == 0 {
        return None;
    }
    if open_name.is_none() {
        reply.push_str(&content[copied_to..]);
    }
    Some(reply)
}

fn is_think(name: &str) -> bool {
    name.starts_with("think")
}

/// A reply may quote a tag, index a list by `[reason]`, or have an XML field of such a name.
fn is_ordinary_text(name: &str, closes: bool, before: &str, tag: &str, after: &str) -> bool {
    if before.ends_with(['`', '"', '\'']) && after.starts_with(['`', '"', '\'']) {
        return true;
    }
    if tag.starts_with('[') {
        return !matches!(tag, "[THINK]" | "[/THINK]");
    }
    matches!(name, "reason" | "analysis") && (closes || !before.trim_start().is_empty())
}

fn unframed(mut reply: &str) -> &str {
    for opener in OPENERS {
        if let Some(rest) = reply.trim_start().strip_prefix(opener) {
            reply = rest.trim_start();
        }
    }
    for closer in CLOSERS {
        if let Some(rest) = reply.trim_end().strip_suffix(closer) {
            reply = rest.trim_end();
        }
    }
    reply
}

#[cfg(test)]
mod tests {
    use super::strip;

    #[test]
    fn reasoning_is_removed() {
        for (content, reply) in [
            ("<think>12?</think>\n\n14", "14"),
            ("<THINKING>12?</Thinking>14", "14"),
            ("<think>12?</thinking>14", "14"),
            ("[THINK]12?[/THINK]14", "14"),
            ("◁think▷12?◁/think▷14", "14"),
            ("<seed:think>12?</seed:think>14", "14"),
            ("12?\n</think>\n14", "14"),
            ("12?</think>13?</think>14", "14"),
            ("<think>12?</think>14</think>", "14"),
            ("12?</think>", ""),
            ("<think>The answer is 12", ""),
            ("14 <think>or 12", "14"),
            (
                "<think>a</think>It is <reasoning>b</reasoning>14",
                "It is 14",
            ),
            ("<think>a <reasoning>b</reasoning> 12</think>14", "14"),
            ("<analysis>12?</analysis>14", "14"),
            ("<|channel>thought\n12?<channel|>14<turn|>", "14"),
            ("<|channel|>analysis<|message|>12?", ""),
            (
                "12?<|end|><|start|>assistant<|channel|>final<|message|>14<|return|>",
                "14",
            ),
            ("analysisMaybe 12.assistantfinal14", "14"),
            (
                "<|begin_of_thought|>12<|end_of_thought|><|begin_of_solution|>14",
                "14",
            ),
        ] {
            assert_eq!(strip(content), reply, "{content}");
        }
    }

    #[test]
    fn a_reply_without_reasoning_is_unchanged() {
        for content in [
            "    return 1\n",
            "Models write `<think>` first.",
            "counts[reason] += 1",
            "<refund><reason>late</reason></refund>",
            "I think so.",
        ] {
            assert_eq!(strip(content), content);
        }
    }
}
