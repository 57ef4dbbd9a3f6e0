//! Ledgers, written here without the product's writer.

use super::*;
use crate::engine::ledger::{Event, Ledger, Note};
use crate::engine::{Digest, Key};

fn events(random: &mut Rng) -> Vec<Json> {
    let mut events = Vec::new();
    let mut open = Vec::new();
    for number in 0..random.usize(1..12) {
        events.push(match random.u8(..5) {
            0 | 1 if !open.is_empty() => {
                let attempt: String = open.swap_remove(random.usize(..open.len()));
                let excluded = if random.bool() {
                    Some(text(random, 5))
                } else {
                    None
                };
                let files = json!({text(random, 3): Digest::of(&attempt)});
                let outcome = json!({"files": files, "facts": [1], "excluded": excluded});
                json!({"end": {"attempt": attempt, "outcome": outcome}})
            }
            2 => json!({"note": {"kind": "any", "data": text(random, 5)}}),
            3 => json!({"seal": {"files": Digest::of("files"), "outputs": Digest::of("outputs")}}),
            _ => {
                let node = pick(random, &["run/a", "run/b"]);
                open.push(format!("evidence/{node}/{number}"));
                let key = Key([random.u8(..2); 32]);
                json!({"begin": {"attempt": open.last(), "node": node, "key": key}})
            }
        });
    }
    events
}

fn chained(events: &[Json]) -> Vec<u8> {
    let mut text = String::new();
    let mut prev = Json::Null;
    for event in events {
        let at = if event.get("seal").is_some() {
            ""
        } else {
            r#""at":"2030-01-01T00:00:00.000Z","#
        };
        let line = format!("{{\"format\":1,\"prev\":{prev},{at}\"event\":{event}}}\n");
        prev = json!(Digest::of(&line));
        text += &line;
    }
    text.into_bytes()
}

fn saved(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn whole_lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| line.ends_with(b"\n"))
        .collect()
}

#[test]
fn a_ledger_that_is_cut_at_any_byte_keeps_its_whole_lines_and_can_go_on() {
    for_each_seed(100, |random| {
        let events = events(random);
        let bytes = chained(&events);
        let cut = &bytes[..random.usize(..=bytes.len())];
        let file = saved(cut);
        let kept = whole_lines(cut);
        let mut ledger = Ledger::read(file.path()).unwrap();
        assert_eq!(
            (ledger.head(), ledger.is_torn()),
            (kept.last().map(Digest::of), kept.concat() != cut)
        );

        let events = &events[..kept.len()];
        let is_valid = |begin: &Json| {
            events.iter().any(|event| {
                event["end"]["attempt"] == begin["attempt"]
                    && event["end"]["outcome"]["excluded"].is_null()
            })
        };
        let begun = events.iter().filter_map(|event| event.get("begin"));
        let expected: Json = begun
            .map(|begin| {
                json!([
                    begin["attempt"],
                    begin["node"],
                    begin["key"],
                    is_valid(begin)
                ])
            })
            .collect();
        let found = ledger.attempts().iter().map(|attempt| {
            json!([
                attempt.folder,
                attempt.node,
                attempt.key,
                attempt.is_valid()
            ])
        });
        assert_eq!(found.collect::<Json>(), expected);

        let (head, _) = ledger
            .append(Event::Note(Note::new("any", &text(random, 5)).unwrap()))
            .unwrap();
        assert_eq!(Ledger::read(file.path()).unwrap().head(), Some(head));
        assert!(std::fs::read(&file).unwrap().starts_with(&kept.concat()));
    });
}

#[test]
fn only_the_last_line_of_a_ledger_can_change_unnoticed() {
    for_each_seed(1000, |random| {
        let sound = chained(&events(random));
        let spoilt = spoil(
            random,
            &sound,
            &["\n", "\r\n", " ", "\0", "{", "null", "<<<<<<< ours\n"],
        );
        match Ledger::read(saved(&spoilt).path()) {
            Ok(_) => {
                let lines = whole_lines(&spoilt);
                assert!(sound.starts_with(&lines[..lines.len().saturating_sub(1)].concat()));
            }
            Err(error) => assert!(error.hint.is_some(), "{error}"),
        }
    });
}

#[test]
fn a_well_chained_ledger_of_nonsense_is_refused_or_holds_each_attempt_once() {
    for_each_seed(1000, |random| {
        let mut events = events(random);
        let here = random.usize(..events.len());
        let there = random.usize(..events.len());
        match random.u8(..4) {
            0 => events.swap(here, there),
            1 => events.insert(here, events[there].clone()),
            _ => spoil_json(random, &mut events[here]),
        }
        let Ok(ledger) = Ledger::read(saved(&chained(&events)).path()) else {
            return;
        };
        let count = |kind: &str| {
            events
                .iter()
                .filter(|event| event.get(kind).is_some())
                .count()
        };
        let folders: std::collections::HashSet<_> = ledger
            .attempts()
            .iter()
            .map(|attempt| &attempt.folder)
            .collect();
        assert_eq!(folders.len(), count("begin"));
        assert_eq!(
            ledger
                .attempts()
                .iter()
                .filter(|attempt| attempt.ending.is_some())
                .count(),
            count("end")
        );
    });
}
