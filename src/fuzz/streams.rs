//! Event streams, and the replies that are put together from them.

use super::*;
use crate::serve::fault::Fault;
use crate::serve::stream::read_pieces;

const WORDS: [&str; 10] = [
    "\n",
    "\r",
    "\n\n",
    " ",
    "data: ",
    "data: [DONE]\n\n",
    "event: error\n",
    "error: ",
    "\u{feff}",
    "{",
];

/// What a reply says, without its timings.
fn read(pieces: &[&[u8]]) -> (Json, Result<(), Fault>) {
    let (reply, outcome) = read_pieces(pieces);
    let history = reply.as_message();
    let mut ids = std::collections::HashSet::new();
    for call in history["tool_calls"].as_array().into_iter().flatten() {
        let arguments: Json =
            serde_json::from_str(call["function"]["arguments"].as_str().unwrap()).unwrap();
        assert!(
            arguments.is_object() && call["id"] != "" && ids.insert(call["id"].to_string()),
            "{history}"
        );
    }
    let said =
        json!({"content": reply.content, "reasoning": reply.reasoning, "calls": reply.tool_calls});
    (json!([said, reply.finish_reason, reply.tokens()]), outcome)
}

fn fragments(random: &mut Rng, text: &str) -> Vec<String> {
    text.chars()
        .collect::<Vec<_>>()
        .chunks(random.usize(1..12))
        .map(String::from_iter)
        .collect()
}

/// A reply as `read` must give it, and its chunks.
fn reply(random: &mut Rng) -> (Json, Vec<Json>) {
    let reasoning = text(random, 6);
    let content = text(random, 12);
    let tokens = random.u32(..);
    let field = pick(random, &["reasoning", "reasoning_content"]);
    let mut deltas: Vec<_> = fragments(random, &reasoning)
        .iter()
        .map(|part| json!({field: part}))
        .collect();
    deltas.extend(
        fragments(random, &content)
            .iter()
            .map(|part| json!({"content": part})),
    );
    let mut calls = Vec::new();
    let indexing = random.u8(..3);
    let repeats_id = random.bool();
    for number in 0..random.u8(..4) {
        let id = format!("id{number}");
        let arguments = json!({"command": text(random, 8)}).to_string();
        let index = [Some(number), Some(0), None][usize::from(indexing)];
        deltas.push(
            json!({"tool_calls": [{"index": index, "id": id, "function": {"name": "bash"}}]}),
        );
        for part in fragments(random, &arguments) {
            let id = if repeats_id { Some(&id) } else { None };
            let call = json!({"index": index, "id": id, "function": {"arguments": part}});
            deltas.push(json!({"tool_calls": [call]}));
        }
        calls.push(json!({"id": id, "name": "bash", "arguments": arguments}));
    }
    let mut chunks: Vec<_> = deltas
        .iter()
        .map(|delta| json!({"choices": [{"delta": delta}]}))
        .collect();
    chunks.push(json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}));
    chunks.push(json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": tokens}}));
    (
        json!([{"content": content, "reasoning": reasoning, "calls": calls}, "stop", tokens]),
        chunks,
    )
}

fn framed(random: &mut Rng, chunks: &[Json]) -> Vec<u8> {
    let mut stream = pick(random, &["", "\n", " ", "\u{feff}"]).to_owned();
    for chunk in chunks {
        let data = if random.u8(..8) == 0 {
            format!("{chunk:#}").replace('\n', "\ndata:")
        } else {
            chunk.to_string()
        };
        stream += &format!(
            "{}{data}\n\n",
            pick(
                random,
                &["data: ", "data:", ": ping\n\ndata: ", "id: 1\ndata: "]
            )
        );
    }
    stream += pick(
        random,
        &[
            "data: [DONE]\n\n",
            "data: [DONE]",
            "",
            "data: [DONE]\n\ndata: goodbye\n\n",
        ],
    );
    stream
        .replace('\n', pick(random, &["\n", "\r\n", "\r"]))
        .into_bytes()
}

#[test]
fn a_reply_arrives_whole_however_it_is_framed_and_split() {
    for_each_seed(500, |random| {
        let (expected, chunks) = reply(random);
        let stream = framed(random, &chunks);
        assert_eq!(
            read(&split(random, &stream)),
            (expected, Ok(())),
            "{}",
            stream.escape_ascii()
        );
    });
}

#[test]
fn a_stream_that_is_cut_before_its_finish_is_never_a_reply() {
    for_each_seed(500, |random| {
        let (_, chunks) = reply(random);
        let stream = framed(random, &chunks);
        let finish = memchr::memmem::find(&stream, b"finish_reason").unwrap();
        let cut = &stream[..random.usize(..finish)];
        assert!(
            matches!(read(&split(random, cut)).1, Err(Fault::Broken(_))),
            "{}",
            cut.escape_ascii()
        );
    });
}

#[test]
fn a_spoilt_stream_means_the_same_however_it_is_split() {
    for_each_seed(500, |random| {
        let (_, mut chunks) = reply(random);
        let spoils_bytes = random.bool();
        for _ in 0..random.usize(..4) {
            let index = random.usize(..chunks.len());
            spoil_json(random, &mut chunks[index]);
        }
        let stream = framed(random, &chunks);
        let stream = if spoils_bytes {
            spoil(random, &stream, &WORDS)
        } else {
            stream
        };
        assert_eq!(
            read(&split(random, &stream)),
            read(&[&stream]),
            "{}",
            stream.escape_ascii()
        );
    });
}
