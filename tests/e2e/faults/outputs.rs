//! A stdout or a stderr that is closed, has no reader, or is full.

use super::campaign::Campaign;
use crate::support::Ran;
use std::os::unix::process::CommandExt;
use std::process::Command;

const READING_VERBS: [&[&str]; 8] = [
    &["plan"],
    &["verify", "--json"],
    &["graph"],
    &["why", "demo"],
    &["show", "own/navy/1"],
    &["status"],
    &["completions", "bash"],
    &["build"],
];

fn full() -> std::fs::File {
    std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap()
}

fn closed(command: &mut Command) {
    // SAFETY: `close` is async-signal-safe.
    unsafe { command.pre_exec(|| Ok((0..3).try_for_each(nix::unistd::close)?)) };
}

fn without_a_reader(command: &mut Command) {
    let (_, writer) = std::io::pipe().unwrap();
    command.stdout(writer.try_clone().unwrap()).stderr(writer);
}

#[test]
fn streams_that_nobody_reads_change_nothing() {
    for spoil in [closed, without_a_reader, |command: &mut Command| {
        _ = command.stderr(full())
    }] {
        let campaign = Campaign::new();
        for verb in [&["build"][..]].into_iter().chain(READING_VERBS) {
            let mut command = campaign.command(verb);
            spoil(&mut command);
            Ran::of(&mut command).exits(0);
        }
        campaign.assert_is_whole();
    }
}

#[test]
fn results_that_cannot_be_written_are_a_failure_but_the_build_is_whole() {
    let campaign = Campaign::new();
    for verb in [&["build", "--json"][..]].into_iter().chain(READING_VERBS) {
        Ran::of(campaign.command(verb).stdout(full()))
            .exits(1)
            .complains("stdout")
            .complains("space left");
    }
    campaign.assert_is_whole();
}
