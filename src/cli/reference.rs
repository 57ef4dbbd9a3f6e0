//! Makes `docs/reference.md` from the help text.

use super::Arguments;
use clap::{Arg, Command, CommandFactory};
use std::fmt::Write;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
const REGENERATE: &str = "MMBT_WRITE_DOCS=1 cargo test --bin mmbt reference";

fn visible(command: &Command) -> impl Iterator<Item = &Command> {
    command
        .get_subcommands()
        .filter(|verb| !verb.is_hide_set() && verb.get_name() != "help")
}

/// The verbs that do something, such as `new task` and not `new`.
fn verbs(command: &Command) -> Vec<&Command> {
    visible(command)
        .flat_map(|verb| {
            if verb.has_subcommands() {
                verbs(verb)
            } else {
                vec![verb]
            }
        })
        .collect()
}

fn name(verb: &Command) -> &str {
    verb.get_bin_name()
        .unwrap_or_default()
        .trim_start_matches("mmbt ")
}

fn about(command: &Command) -> String {
    command
        .get_about()
        .unwrap_or_else(|| panic!("`{}` needs a help text", command.get_name()))
        .to_string()
}

fn row(command: &Command, argument: &Arg) -> String {
    let help = argument
        .get_help()
        .unwrap_or_else(|| panic!("{argument} of `{}` needs a help text", command.get_name()));
    let mut help = help.to_string();
    if argument.get_action().takes_values() {
        let values: Vec<_> = argument
            .get_possible_values()
            .iter()
            .map(|value| format!("`{}`", value.get_name()))
            .collect();
        if !values.is_empty() {
            help += &format!(". One of {}", values.join(", "));
        }
        if let Some(value) = argument.get_default_values().first() {
            help += &format!(" [default: {}]", value.display());
        }
    }

    let name = match (argument.get_short(), argument.get_long()) {
        (Some(short), Some(_)) => format!("-{short}, {argument}"),
        _ => argument.to_string(),
    };
    let name = name.replace('|', "\\|");
    let help = help.replace('|', "\\|");
    format!("| `{name}` | {help} |\n")
}

fn table(command: &Command, is_shown: impl Fn(&Arg) -> bool) -> String {
    let shown = command
        .get_arguments()
        .filter(|argument| !argument.is_hide_set() && is_shown(argument));
    let rows: String = shown.map(|argument| row(command, argument)).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("\n| Argument | Meaning |\n|---|---|\n{rows}")
    }
}

fn page() -> String {
    let mut root = Arguments::command();
    root.build();
    let mut page = format!(
        "# Command reference\n\n<!-- Generated from the help text by `{REGENERATE}`. -->\n\n\
         [Commands](commands.md) explains targets, exit statuses and JSON.\n\n\
         | Command | Does |\n|---|---|\n"
    );
    for verb in verbs(&root) {
        let _ = writeln!(
            page,
            "| [`{}`](#{}) | {} |",
            name(verb),
            name(verb).replace(' ', "-"),
            about(verb)
        );
    }
    let _ = write!(
        page,
        "\nEvery command takes these:\n{}",
        table(&root, Arg::is_global_set)
    );
    for verb in verbs(&root) {
        let usage = verb.clone().render_usage().to_string();
        let arguments = table(verb, |argument| {
            !argument.is_global_set() && argument.get_id() != "help"
        });
        let usage = usage.trim_start_matches("Usage: ");
        let _ = write!(
            page,
            "\n## {}\n\n{}.\n\n```\n{usage}\n```\n{arguments}",
            name(verb),
            about(verb)
        );
    }
    page
}

#[test]
fn the_reference_is_up_to_date() {
    if std::env::var_os("MMBT_WRITE_DOCS").is_some() {
        std::fs::write(PAGE, page()).unwrap();
    }
    assert!(
        std::fs::read_to_string(PAGE).ok() == Some(page()),
        "docs/reference.md is out of date; run: {REGENERATE}"
    );
}
