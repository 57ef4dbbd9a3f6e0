//! Signed or encrypted reasoning, which a hosted model must get back as it gave it.

use serde_json::Value as Json;

/// The fields of a block of `reasoning_details` that arrive in pieces.
const TEXTS: [&str; 2] = ["text", "summary"];

fn is_blank(value: &Json) -> bool {
    value.is_null() || value == ""
}

/// Whether `piece` is more of `block`. A signature closes a block, and encrypted data comes whole.
fn continues(block: &Json, piece: &Json) -> bool {
    let agree_on = |field: &str| {
        is_blank(&block[field]) || is_blank(&piece[field]) || block[field] == piece[field]
    };
    let has_text = TEXTS.iter().any(|field| !is_blank(&piece[field]));
    let is_closed = has_text && !is_blank(&block["signature"]);
    ["type", "index", "id"].into_iter().all(agree_on) && !is_closed && is_blank(&piece["data"])
}

/// Adds a chunk's piece to the `reasoning_details` so far. A signature is valid only for the
/// whole text of its block.
pub fn add_detail(details: &mut Vec<Json>, piece: &Json) {
    let open = details.last_mut().filter(|block| continues(block, piece));
    let (Some(Json::Object(block)), Json::Object(fields)) = (open, piece) else {
        details.push(piece.clone());
        return;
    };

    for (name, value) in fields {
        match (block.get_mut(name), value) {
            (Some(Json::String(text)), Json::String(more)) if TEXTS.contains(&name.as_str()) => {
                text.push_str(more)
            }
            (Some(_), _) if is_blank(value) => {}
            _ => {
                block.insert(name.clone(), value.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn pieces_are_joined_within_a_block_and_never_across_blocks() {
        let pieces = json!([
            {"type": "reasoning.text", "index": 0, "text": "Let ", "signature": null},
            {"type": "reasoning.text", "index": 0, "text": "me"},
            {"type": "reasoning.text", "index": 0, "text": "", "signature": "s"},
            {"type": "reasoning.text", "index": 0, "text": "Next"},
            {"type": "reasoning.summary", "index": 0, "summary": "a"},
            {"type": "reasoning.summary", "index": 0, "summary": "b"},
            {"type": "reasoning.summary", "index": 1, "summary": "c"},
            {"type": "reasoning.encrypted", "index": 1, "data": "x"},
            {"type": "reasoning.encrypted", "index": 1, "data": "y"},
        ]);
        let mut details = Vec::new();
        for piece in pieces.as_array().unwrap() {
            add_detail(&mut details, piece);
        }

        let expected = json!([
            {"type": "reasoning.text", "index": 0, "text": "Let me", "signature": "s"},
            {"type": "reasoning.text", "index": 0, "text": "Next"},
            {"type": "reasoning.summary", "index": 0, "summary": "ab"},
            {"type": "reasoning.summary", "index": 1, "summary": "c"},
            {"type": "reasoning.encrypted", "index": 1, "data": "x"},
            {"type": "reasoning.encrypted", "index": 1, "data": "y"},
        ]);
        assert_eq!(Json::from(details), expected);
    }
}
