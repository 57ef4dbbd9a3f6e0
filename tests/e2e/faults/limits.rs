//! Input past the limits of docs/formats.md is refused, within caps on memory and processor time.

use super::kit::*;
use super::rounds::rounds;
use crate::publishing::fixtures::{self, built, result_of};
use crate::publishing::forger::forge;
use crate::support::server::{Piece, Response, chunk};
use crate::support::{Lab, Ran};
use nix::sys::resource::{Resource, setrlimit};
use serde_json::json;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::sync::atomic::{AtomicBool, Ordering};

const MEMORY_BYTES: u64 = 768 << 20;
const PROCESSOR_S: u64 = 120;

/// Past either cap it dies of a signal, and so has no exit status.
fn capped(lab: &Lab, arguments: &[&str]) -> Ran {
    let mut command = lab.command(arguments);
    // Each thread's stack counts, and a large machine would start hundreds.
    command
        .env("TOKIO_WORKER_THREADS", "2")
        .env("RAYON_NUM_THREADS", "2");
    let caps = [
        (Resource::RLIMIT_DATA, MEMORY_BYTES),
        (Resource::RLIMIT_CPU, PROCESSOR_S),
        (Resource::RLIMIT_CORE, 0),
    ];
    // SAFETY: `setrlimit` is a single system call that allocates nothing.
    unsafe {
        command.pre_exec(move || {
            Ok(caps
                .iter()
                .try_for_each(|(what, most)| setrlimit(*what, *most, *most))?)
        })
    };
    Ran::of(&mut command)
}

/// With a hole, which takes no room on the disk.
fn lengthen(path: &std::path::Path, bytes: u64) {
    std::fs::File::options()
        .write(true)
        .open(path)
        .unwrap()
        .set_len(bytes)
        .unwrap();
}

#[test]
fn yaml_that_would_explode_is_refused() {
    let lab = Lab::new();
    let sound = lab.read(PIPELINE);
    let level = |n: usize| format!("x-{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let copies = |anchored: String| format!("x-a: &a {anchored}\nx-b: [{}]", "*a,".repeat(20_000));
    let cases = [
        (
            format!("x-0: &a0 [lol]\n{}", (1..30).map(level).collect::<String>()),
            "repetition limit",
        ),
        (
            copies(format!("[{}]", "a,".repeat(20_000))),
            "500000 values",
        ),
        (copies("w".repeat(1 << 20)), "500000 values"),
        (
            copies(format!("{{? {}: 1}}", "w".repeat(1 << 20))),
            "500000 values",
        ),
        (
            copies(format!("1.{}", "0".repeat(1 << 20))),
            "500000 values",
        ),
        (format!("x-a: [{}]", "a,".repeat(7 << 20)), "500000 values"),
        (format!("x-a:\n{}a", "- ".repeat(600_000)), "500000 values"),
        (format!("x-a:\n{}a", "- ".repeat(200)), "recursion limit"),
        ("#".repeat(16 << 20), "16 MiB"),
    ];
    for (text, limit) in cases {
        lab.write(PIPELINE, format!("{sound}{text}\n"));
        capped(&lab, &["plan"])
            .exits(2)
            .complains(PIPELINE)
            .complains(limit);
    }
    let keys: String = (0..100_000).map(|n| format!("key{n}: v,")).collect();
    lab.write(PIPELINE, format!("{sound}x-a: {{<<: {{{keys}}}}}\n"));
    capped(&lab, &["plan"]).exits(0);
}

#[test]
fn a_table_that_is_too_wide_or_too_long_is_refused() {
    let lab = Lab::empty();
    lab.write(PIPELINE, "import: {suite: own, cells: cells.csv}\n");
    let header = "family,replicate,raw_verdict,corrected_verdict";
    let columns = |count| (0..count).map(|n| format!(",c{n}")).collect::<String>();
    let cases = [
        (format!("{header}{}\n", columns(1_000_000)), "1000 columns"),
        (
            format!(
                "{header},{}\n{}",
                "n".repeat(1 << 20),
                "a,1,,,x\n".repeat(1_500_000)
            ),
            "250000 rows",
        ),
        (
            format!(
                "{header}{}\n{}",
                columns(996),
                format!("{}1\n", "1,".repeat(999)).repeat(8000)
            ),
            "2500000 values",
        ),
    ];
    for (text, limit) in cases {
        lab.write("cells.csv", text);
        capped(&lab, &["plan"])
            .exits(2)
            .complains("cells.csv")
            .complains(limit);
    }
}

fn endless(status: u16, start: &str, repeated: String) -> Response {
    let mut response = Response::bytes(status, "text/event-stream", start);
    response.pieces.push(Piece::ForEver(repeated.into_bytes()));
    response
}

/// A lab whose first request for a cell gets this answer.
fn answering_once(response: Response) -> Lab {
    let (lab, is_first) = (
        lab_with(&[("hello", WRITE_BLUE, BLUE)]),
        AtomicBool::new(true),
    );
    lab.server.intercept(move |it| {
        (it.is_task() && is_first.swap(false, Ordering::SeqCst)).then(|| response.clone())
    });
    lab
}

#[test]
fn a_stream_without_an_end_or_with_too_much_structure_is_no_reply() {
    let event =
        |json: String| Response::bytes(200, "text/event-stream", format!("data: {json}\n\n"));
    let cases = [
        (
            endless(200, "data: ", "x".repeat(1 << 16)),
            "without an end",
        ),
        (endless(500, "", "x".repeat(1 << 16)), "answered 500"),
        (event("[".repeat(100_000)), "not JSON"),
        (
            event(format!("[{}0]", "0,".repeat(20 << 20))),
            "over the limit",
        ),
        (
            event(format!("[{}0]", "{\"\":0},".repeat(1_900_000))),
            "over the limit",
        ),
    ];
    for (response, cause) in cases {
        let lab = answering_once(response);
        capped(&lab, &["build"]).exits(0);
        assert_has(
            entries(&lab, "hello", "assistant")[0]["sent_again"][0]
                .as_str()
                .unwrap(),
            cause,
        );
        assert_eq!(
            [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
            [1, 0]
        );
    }
}

#[test]
fn a_reply_without_an_end_stops_at_its_limit() {
    let event = |delta| format!("data: {}\n\n", chunk(delta, None));
    let call = |id: &str| {
        event(
            json!({"tool_calls": [{"id": id.repeat(1 << 16), "function": {"name": "done", "arguments": "{}"}}]}),
        )
    };
    for repeated in [
        event(json!({"content": "word".repeat(1 << 14)})),
        call("a") + &call("b"),
    ] {
        let lab = answering_once(endless(200, "", repeated));
        capped(&lab, &["build"]).exits(0);
        assert_eq!(ending(&lab, "hello"), "fail token_limit");
    }
}

#[test]
fn a_list_of_models_without_an_end_or_with_too_much_structure_is_refused() {
    let intricate = Response::bytes(
        200,
        "application/json",
        format!("[{}0]", "{\"\":0},".repeat(2_000_000)),
    );
    for response in [endless(200, "[", "0,".repeat(1 << 15)), intricate] {
        let lab = Lab::new();
        lab.server.intercept(move |_| Some(response.clone()));
        capped(&lab, &["build"])
            .exits(1)
            .complains(&lab.server.url());
    }
}

#[test]
fn a_ledger_line_without_an_end_or_nested_too_deeply_is_refused_and_left_as_it_is() {
    let lab = built();
    let (sound, ledger) = (lab.read(fixtures::LEDGER), lab.path(fixtures::LEDGER));
    lengthen(&ledger, 8 << 30);
    for verb in ["verify", "build"] {
        capped(&lab, &[verb])
            .exits(1)
            .complains("ledger.jsonl:")
            .complains("64 MiB");
    }
    assert_eq!(ledger.metadata().unwrap().len(), 8 << 30);
    lab.write(
        fixtures::LEDGER,
        format!("{sound}{}\n", "{\"event\":".repeat(1_000_000)),
    );
    capped(&lab, &["verify"])
        .exits(1)
        .complains("ledger.jsonl:");
}

#[test]
fn a_huge_index_is_refused_and_a_huge_file_in_the_cache_is_a_miss() {
    let lab = built();
    for path in files_under(&lab.path("cache")).keys() {
        lengthen(path, 8 << 30);
    }
    capped(&lab, &["build", "--no-measure"]).exits(0);
    lengthen(&lab.path("benchmarks/demo/outputs.jsonl"), 8 << 30);
    capped(&lab, &["verify"])
        .exits(1)
        .complains("outputs.jsonl")
        .complains("limit");
}

#[test]
fn an_archive_that_unpacks_to_too_much_is_refused() {
    use tar::EntryType::{GNULongName, Regular, XHeader};
    let header = |kind, size| {
        let mut header = tar::Header::new_gnu();
        header.set_path("entry").unwrap();
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(size);
        header.set_cksum();
        header.as_bytes().to_vec()
    };
    let cases = [
        (header(Regular, 1 << 40), "16 GiB"),
        (header(GNULongName, 1 << 40), "too large"),
        (header(XHeader, 1 << 40), "too large"),
        (
            [
                header(GNULongName, 32_768),
                b"a/".repeat(16_384),
                header(Regular, 0),
            ]
            .concat(),
            "3000 bytes",
        ),
    ];
    let lab = built();
    for (start, limit) in cases {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed
            .write_all(&[start, vec![0; 16 << 20]].concat())
            .unwrap();
        let archive = format!("{}/workspace.tar.gz", result_of(&lab, 1));
        forge(&lab, || lab.write(&archive, packed.finish().unwrap()));
        capped(&lab, &["reproduce", "demo"])
            .exits(1)
            .complains("workspace.tar.gz")
            .complains(limit);
    }
}

#[test]
fn any_number_in_a_well_sealed_folder_may_be_extreme() {
    let (author, number) = (
        fixtures::rich(),
        regex::Regex::new(r#"(?m)(?:": ?|^ +)([0-9.]+)(?:[,}]|$)"#).unwrap(),
    );
    rounds(16, |seed, random| {
        let lab = fixtures::reader_of(&author);
        let kinds = [
            "plan.json",
            "ledger.jsonl",
            "receipt.json",
            "transcript.jsonl",
            "scorecard.json",
            "audit.json",
        ];
        let kind = random.choice(kinds).unwrap();
        let files = Vec::from_iter(
            fixtures::files_in(&lab.root)
                .into_iter()
                .filter(|path| path.ends_with(kind)),
        );
        let file = random.choice(files).unwrap();
        let mut text = lab.read(&file);
        let places = number
            .captures_iter(&text)
            .map(|found| found.get(1).unwrap().range());
        // Two receipts can share a key, and the forger cannot give a new one to only one of them.
        let places = Vec::from_iter(
            places.filter(|place| !text[..place.start].ends_with("\"stage_version\": ")),
        );
        let extreme = random
            .choice([
                "0",
                "-1",
                "4294967295",
                "18446744073709551615",
                "1e308",
                "null",
            ])
            .unwrap();
        let place = random.choice(places).unwrap();
        println!("seed {seed}: {extreme} at byte {} of {file}", place.start);
        text.replace_range(place, extreme);
        forge(&lab, || lab.write(&file, text));
        let ran = capped(&lab, &["verify"]);
        assert!(matches!(ran.status, Some(0 | 1)), "{}", ran.stderr);
    });
}
