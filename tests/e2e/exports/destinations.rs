//! What holds for every format: where it goes, and what it refuses.

use super::kit::*;
use std::os::unix::fs::{FileTypeExt, symlink};

#[test]
fn a_reader_gets_the_authors_bytes_on_stdout_in_a_file_and_as_json() {
    let author = quoting(CONTROLS);
    add(&author, r#"title: "\e[2J\u009b\u202e""#);
    author.build();
    let reader = reader_of(&author);
    for format in FORMATS {
        let printed = export(&author, format, &[]).exits(0).stdout;
        assert!(
            !printed.contains(|c: char| (c.is_control() && c != '\n') || "\u{202e}\u{2028}".contains(c)),
            "{format}"
        );
        export(&reader, format, &["-o", "out.jsonl"])
            .exits(0)
            .says("wrote out.jsonl");
        assert_eq!(reader.read("out.jsonl"), printed, "{format}");
        let document = export(&reader, format, &["--json"]).exits(0).json();
        match format {
            "csv" | "pr" | "junit" => {
                assert_eq!(document, json!({"format": format, "text": printed}))
            }
            "atif" => assert_eq!(document["trajectories"].as_array().unwrap().len(), 2),
            _ => assert_eq!(document, serde_json::from_str::<Json>(&printed).unwrap()),
        }
    }
    assert_eq!(
        export(&reader, "csv", &["-o", "new/", "--json"])
            .exits(0)
            .json()["written"],
        json!(["new/demo.csv"])
    );
}

#[test]
fn a_folder_that_does_not_verify_exports_nothing() {
    let lab = built();
    lab.edit("benchmarks/demo/scorecard.json", "\"raw\": 1", "\"raw\": 2");
    lab.write("out.jsonl", "earlier");
    for format in FORMATS {
        let refusal = export(&lab, format, &[])
            .exits(1)
            .complains("scorecard.json differs")
            .complains("does not verify");
        assert_eq!(refusal.stdout, "");
    }
    assert!(
        export(&lab, "csv", &["-o", "out.jsonl", "--json"])
            .exits(1)
            .json()["error"]
            .is_string()
    );
    assert_eq!(lab.read("out.jsonl"), "earlier");
}

#[test]
fn a_campaign_without_results_and_a_flag_of_another_format_are_refused() {
    let lab = mixed();
    lab.mmbt(&["freeze", "demo"]).exits(0);
    export(&lab, "csv", &[])
        .exits(1)
        .complains("no results yet");
    export(&lab, "csv", &["--score", "raw"])
        .exits(2)
        .complains("--score goes with --format junit");
    lab.mmbt(&["export", "dmeo", "--format", "csv"])
        .exits(2)
        .complains("`demo`");
}

#[test]
fn no_path_leads_an_export_into_what_is_published() {
    let lab = built();
    copy(&lab.path("benchmarks/demo"), &lab.path("elsewhere/demo"));
    symlink("benchmarks/demo/grades", lab.path("folder")).unwrap();
    symlink("benchmarks/demo/scorecard.md", lab.path("file")).unwrap();
    let before = sums(&lab.path("benchmarks"), &[]);
    let inside = [
        "benchmarks/demo",
        "benchmarks/new/x",
        "folder/x",
        "folder/../x",
        "file",
        "a/../folder/x",
        "elsewhere/demo/x",
    ];
    for path in inside {
        export(&lab, "csv", &["-o", path])
            .exits(2)
            .complains("`verify` would refuse it");
    }
    export(&lab, "atif", &["-o", "elsewhere"])
        .exits(2)
        .complains("`verify` would refuse it");
    assert_eq!(sums(&lab.path("benchmarks"), &[]), before);
    lab.mmbt(&["verify", "demo", "elsewhere/demo"]).exits(0);
}

#[test]
fn a_fifo_is_written_to_a_closed_pipe_is_no_error_and_a_full_disk_is() {
    let lab = built();
    let fifo = lab.path("fifo");
    nix::unistd::mkfifo(&fifo, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let reading = std::thread::spawn(move || std::fs::read_to_string(fifo).unwrap());
    export(&lab, "csv", &["-o", "fifo"]).exits(0);
    assert!(lab.path("fifo").metadata().unwrap().file_type().is_fifo());
    assert_eq!(
        reading.join().unwrap(),
        export(&lab, "csv", &["-o", "-"]).stdout
    );

    let command = || lab.command(&["export", "demo", "--format", "atif"]);
    let closed = std::io::pipe().unwrap().1;
    assert_eq!(Ran::of(command().stdout(closed)).exits(0).stderr, "");
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    Ran::of(command().stdout(full))
        .exits(1)
        .complains("No space left");
}
