//! Finds the Python program in a reply, for the scorer that runs tests on it.

mod blocks;
mod indent;
mod python;
mod support;
#[cfg(test)]
mod tests;

use blocks::Block;
use python::Line;

/// What a block offers, from the weakest claim to be the solution to the strongest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Offer {
    /// Such as an example, or an excerpt in an explanation.
    Other,
    /// The wanted function with no code in it.
    Stub,
    /// Indented lines that do not return.
    Continuation,
    Body,
    Definition,
}

/// The code to test, or `None` if the reply holds none. `start` is the code that the prompt
/// asked to complete, or empty.
pub fn program(reply: &str, start: &str) -> Option<String> {
    let reply = reply.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let start = start.replace("\r\n", "\n");
    let start = python::lines(&start);
    let blocks = blocks::blocks(&reply);

    let mut placed: Vec<_> = blocks
        .iter()
        .map(|block| indent::as_module(&block.lines))
        .collect();
    let unfinished = python::statements(&start)
        .last()
        .and_then(python::definition);
    let solution = match unfinished {
        Some(name) => {
            let (index, lines) = completion(&blocks, &start, name)?;
            placed[index] = lines;
            index
        }
        None => standalone_solution(&placed)?,
    };

    let body_length = placed[solution]
        .iter()
        .take_while(|line| line.indent > 0)
        .count();
    let body: Vec<_> = placed[solution].drain(..body_length).collect();

    // With no function named, the tests may call any that the reply defines.
    let mut wanted = Vec::new();
    if unfinished.is_none() {
        wanted.extend(placed.iter().flat_map(|lines| definitions(lines)));
    }
    let given: Vec<_> = definitions(&start).collect();
    wanted.extend(body.iter().flat_map(|line| python::words(line.text)));
    let top_level = support::with_support(&placed, solution, wanted, &given);
    Some(join(&start, &body, &top_level))
}

/// The block that best completes the function `name`, indented for its place. Of two that are
/// as good the later one is the corrected version.
fn completion<'a>(
    blocks: &[Block<'a>],
    start: &[Line],
    name: &str,
) -> Option<(usize, Vec<Line<'a>>)> {
    let mut best = None;
    let mut best_rank = (Offer::Other, false);
    let mut best_code = String::new();

    for (index, block) in blocks.iter().enumerate() {
        let (offer, lines) = offer(&block.lines, start, name);
        let code: String = lines
            .iter()
            .map(|line| format!("\n{}\n", line.code))
            .collect();
        let is_excerpt = offer < Offer::Definition && best_code.contains(&code);
        let rank = (offer, block.is_fenced);
        if best.is_none() || (rank >= best_rank && offer != Offer::Other && !is_excerpt) {
            best = Some((index, lines));
            best_rank = rank;
            best_code = code;
        }
    }
    best
}

fn offer<'a>(lines: &[Line<'a>], start: &[Line], name: &str) -> (Offer, Vec<Line<'a>>) {
    let body = indent::as_body(lines, start);
    let inside = body.iter().take_while(|line| line.indent > 0).count();
    let is_body = python::returns(&body[..inside]);
    let module = indent::as_module(lines);
    if !is_body && let Some(method) = indent::as_method(&module, start) {
        return (Offer::Definition, method);
    }

    let definition = python::statements(&module)
        .filter(|statement| {
            let assigns = statement
                .first()
                .is_some_and(|line| line.assigned() == [name]);
            assigns || python::definition(statement) == Some(name)
        })
        .last();
    let offer = match definition {
        _ if is_body => return (Offer::Body, body),
        Some(statement) if support::is_stub(statement) => Offer::Stub,
        Some(_) => Offer::Definition,
        None if definitions(&module).next().is_some() => Offer::Other,
        None if lines.first().is_some_and(|line| line.indent > 0) => {
            return (Offer::Continuation, body);
        }
        None => return (Offer::Other, body),
    };
    (offer, module)
}

/// The last version of the first block that defines something, or else the first block.
fn standalone_solution(blocks: &[Vec<Line>]) -> Option<usize> {
    if blocks.is_empty() {
        return None;
    }
    let Some(name) = blocks.iter().find_map(|lines| definitions(lines).last()) else {
        return Some(0);
    };

    let last_version = blocks.iter().rposition(|lines| {
        python::statements(lines).any(|statement| {
            python::definition(statement) == Some(name) && !support::is_stub(statement)
        })
    });
    Some(last_version.unwrap_or(0))
}

/// The functions and classes that `lines` define, other than tests.
fn definitions<'a>(lines: &'a [Line]) -> impl Iterator<Item = &'a str> {
    let names = python::statements(lines).filter_map(python::definition);
    names.filter(|name| !support::is_test(name))
}

/// Puts the parts in order, with any import from `__future__` first, where Python wants it.
fn join(start: &[Line], body: &[Line], top_level: &[&Line]) -> String {
    let mut text = String::new();
    let mut futures = String::new();

    let lines = start.iter().chain(body).chain(top_level.iter().copied());
    for (index, line) in lines.enumerate() {
        if line.code.starts_with("from __future__ ") {
            futures.push_str(&format!("{}\n", line.text));
            continue;
        }
        text.push_str(line.above);
        text.push_str(&format!("{}{}\n", " ".repeat(line.indent), line.text));

        let is_bare_signature = index + 1 == start.len()
            && line.opens_block()
            && body.first().is_none_or(|next| next.indent <= line.indent);
        if is_bare_signature {
            text.push_str(&format!(
                "{}pass\n",
                " ".repeat(line.indent + python::LEVEL)
            ));
        }
    }
    futures + &text
}
