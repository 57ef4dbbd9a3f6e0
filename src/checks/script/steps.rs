//! Makes the failure of any step of a `run` count, where bash would only tell that of the last.
//!
//! `set -e -o pipefail` cannot do this. It overlooks `! a` and `a && b`, and it fails checks that
//! are right, such as `a; test $? = 1` and `./program | grep -q expected`. So the text runs as it
//! is, with a note after each step.

use super::role::Role;
use super::{Command, Form, Pipeline, Statement, all_commands};

/// `mmbt_step N` notes that step N failed. `mmbt_stage` takes the status of one stage of a pipeline
/// for the whole, and `mmbt_doubt` notes it. A stage that was cut short by its reader (141) has not
/// failed. `mmbt_trouble` notes that a comparison after `!` could not be made.
pub const FUNCTIONS: &str = concat!(
    "\n",
    r#"mmbt_step() { local status=$?; ((status == 0)) || mmbt_note "step $1 $status"; "#,
    "return $status; }\n",
    "mmbt_stage() { local last=$? status=${*:$1+2:1}; ",
    "((status == 0 || status == 141)) && return $last; return $status; }\n",
    "mmbt_doubt() { local last=$? status=${*:$2+3:1}; ",
    r#"((status == 0 || status == 141)) || mmbt_note "step $1 $status"; return $last; }"#,
    "\n",
    r#"mmbt_trouble() { local last=$?; ((${!#} != 2)) || mmbt_note "step $1 2"; return $last; }"#,
    "\n",
);

pub struct Step {
    pub text: String,
    /// Its failure fails the check. Otherwise nobody can tell whether it should.
    pub decides: bool,
    /// What makes its meaning clear.
    pub way_out: &'static str,
}

const SAY_IF_IT_COUNTS: &str =
    "add `|| exit 1` to that step if it must succeed, or `|| true` if it need not";
const SAY_IF_FILE_IS_NEEDED: &str = "`!` takes a missing file for success, so put `test -f FILE` \
    before that step if the file must exist, or `2>/dev/null` after it if it need not";

/// A check's text with the notes in it.
pub struct Watched {
    pub text: String,
    pub steps: Vec<Step>,
}

/// What follows a statement.
#[derive(Clone, Copy)]
struct WhatFollows {
    /// Nothing does, so bash reports its status.
    is_nothing: bool,
    /// Only commands that show something or tidy up.
    is_idle: bool,
    /// A statement that reads its status.
    reads_status: bool,
    is_in_loop: bool,
}

struct Watcher<'a> {
    text: &'a str,
    commands: Vec<(&'a Pipeline, &'a Command)>,
    steps: Vec<Step>,
    /// By their place in the text.
    insertions: Vec<(usize, String)>,
}

pub fn watch(text: &str, statements: &[Statement]) -> Watched {
    let mut watcher = Watcher {
        text,
        commands: all_commands(statements),
        steps: Vec::new(),
        insertions: Vec::new(),
    };
    watcher.list(
        statements,
        WhatFollows {
            is_nothing: true,
            is_idle: true,
            reads_status: false,
            is_in_loop: false,
        },
    );

    watcher.insertions.sort_by_key(|(at, _)| *at);
    let mut watched = String::new();
    let mut copied = 0;
    for (at, inserted) in &watcher.insertions {
        watched.push_str(&text[copied..*at]);
        watched.push_str(inserted);
        copied = *at;
    }
    watched.push_str(&text[copied..]);
    Watched {
        text: watched,
        steps: watcher.steps,
    }
}

impl Pipeline {
    /// The last command that does more than pass its input on, and its index.
    fn deciding(&self) -> (usize, &Command) {
        let index = self
            .commands
            .iter()
            .rposition(|command| command.role() != Role::Display)
            .unwrap_or(0);
        (index, &self.commands[index])
    }

    /// Whether it may be there only to show lines, as `grep -n TODO notes.txt | head`.
    fn shows_matches(&self) -> bool {
        let (index, command) = self.deciding();
        let mut readers = self.commands[index + 1..].iter();
        let is_shown = readers.any(|it| it.program() != "tee") || command.has_letter_flag('n');
        let is_quiet = command.has_letter_flag('q');
        !self.is_negated && command.program().ends_with("grep") && is_shown && !is_quiet
    }

    fn role(&self) -> Role {
        if self.is_negated {
            Role::Test
        } else {
            self.deciding().1.role()
        }
    }
}

impl Watcher<'_> {
    fn sets(&self, option: &str) -> bool {
        self.commands.iter().any(|(_, command)| {
            command.program() == "set" && command.words.iter().any(|word| word.starts_with(option))
        })
    }

    /// Whether it writes a file that a later command judges.
    fn is_judged_later(&self, pipeline: &Pipeline) -> bool {
        let mut files = Vec::new();
        for command in &pipeline.commands {
            files.extend(&command.writes);
            if command.program() == "tee" {
                files.extend(
                    command
                        .call()
                        .iter()
                        .skip(1)
                        .filter(|word| !word.starts_with('-')),
                );
            }
        }
        files.retain(|file| !file.starts_with("/dev/"));

        self.commands.iter().any(|(later, command)| {
            let is_judge = later.span.start >= pipeline.span.end && command.form == Form::Simple;
            // That a log exists says nothing of the tests that wrote it.
            let only_looks = command.is_question()
                && command.nested.is_empty()
                && !pipeline.deciding().1.is_comparer();
            let typed = self.text.get(later.span.clone()).unwrap_or_default();
            let reads_it = files.iter().any(|file| typed.contains(file.as_str()));
            let judges = match command.role() {
                Role::Test | Role::Other => !(only_looks && pipeline.role() == Role::Test),
                Role::Chore => !command.nested.is_empty(),
                Role::Display => false,
            };
            is_judge && reads_it && judges
        })
    }

    /// Whether it calls a function of the check's that holds a test.
    fn calls_own_test(&self, command: &Command) -> bool {
        self.commands.iter().any(|(_, other)| {
            let is_called = other.form == Form::Function && other.words == [command.program()];
            is_called
                && all_commands(&other.nested)
                    .iter()
                    .any(|(pipeline, _)| pipeline.role() == Role::Test)
        })
    }

    fn add_step(&mut self, span: &std::ops::Range<usize>, decides: bool) -> usize {
        self.steps.push(Step {
            text: self.text[span.clone()].to_owned(),
            decides,
            way_out: SAY_IF_IT_COUNTS,
        });
        self.steps.len() - 1
    }

    fn list(&mut self, statements: &[Statement], after: WhatFollows) {
        for (index, statement) in statements.iter().enumerate() {
            let later = &statements[index + 1..];
            let mut follows = after;
            if let Some(next) = later.first() {
                let typed = &self.text[next.span.clone()];
                let mut pipelines = later.iter().flat_map(|statement| &statement.pipelines);
                follows.is_nothing = false;
                follows.is_idle &= pipelines
                    .all(|pipeline| matches!(pipeline.role(), Role::Display | Role::Chore));
                follows.reads_status = typed.contains("$?") || typed.contains("PIPESTATUS");
            }
            if !statement.is_background {
                self.statement(statement, follows);
            }
        }
    }

    fn statement(&mut self, statement: &Statement, follows: WhatFollows) {
        let Some((last, earlier)) = statement.pipelines.split_last() else {
            return;
        };
        for pipeline in earlier {
            self.negation(pipeline);
            self.pipeline(pipeline, false);
        }
        self.negation(last);

        let (_, command) = last.deciding();
        for condition in command
            .conditions
            .iter()
            .flat_map(|condition| &condition.pipelines)
        {
            if condition.role() == Role::Test {
                self.pipeline(condition, false);
            }
        }
        let is_judged_later = self.is_judged_later(last);
        if !last.is_negated && !is_judged_later {
            let mut inner = follows;
            if command.form == Form::Loop {
                inner = WhatFollows {
                    is_nothing: false,
                    is_in_loop: true,
                    ..follows
                };
            }
            for body in &command.bodies {
                self.list(body, inner);
            }
        }
        self.pipeline(last, follows.is_idle);

        if follows.is_nothing || follows.reads_status || is_judged_later || self.sets("+e") {
            return;
        }
        if let Some(decides) = decides(last, earlier.first(), follows) {
            let step = self.add_step(
                &statement.span,
                decides || (earlier.is_empty() && self.calls_own_test(command)),
            );
            // The `&&` keeps `set -e` from ending the shell where it would not have.
            self.insertions
                .push((statement.span.end, format!("; mmbt_step {step} && :")));
        }
    }

    /// `! grep` also succeeds where grep cannot read its file.
    fn negation(&mut self, pipeline: &Pipeline) {
        let Some(command) = pipeline.commands.last() else {
            return;
        };
        let is_grep = command.program().ends_with("grep");
        let compares_files = command.is_comparer() && !command.is_question();
        let allows_absence = self.text[pipeline.span.clone()].contains("2>")
            || (is_grep && command.has_letter_flag('s'));
        if !pipeline.is_negated || !compares_files || allows_absence {
            return;
        }
        if self.text.contains("PIPESTATUS") {
            return;
        }

        let step = self.add_step(&pipeline.span, false);
        self.steps[step].way_out = SAY_IF_FILE_IS_NEEDED;
        self.insertions.push((pipeline.span.start, "{ ".to_owned()));
        self.insertions.push((
            pipeline.span.end,
            format!("; mmbt_trouble {step} \"${{PIPESTATUS[@]}}\" && :; }}"),
        ));
    }

    /// In `a | tee log`, the status that counts is that of `a`.
    fn pipeline(&mut self, pipeline: &Pipeline, is_last_word: bool) {
        let (index, command) = pipeline.deciding();
        let is_authors_choice = self.text.contains("PIPESTATUS") || self.text.contains("pipefail");
        if index + 1 == pipeline.commands.len() || pipeline.is_negated || is_authors_choice {
            return;
        }
        if self.is_judged_later(pipeline) {
            return;
        }

        // Some programs fail when `head` stops reading.
        let may_be_cut = pipeline
            .commands
            .iter()
            .any(|stage| stage.program() == "head");
        let call = if command.role() == Role::Test
            || (is_last_word && !may_be_cut)
            || pipeline.has_fallback
        {
            format!("mmbt_stage {index}")
        } else {
            format!(
                "mmbt_doubt {} {index}",
                self.add_step(&pipeline.span, false)
            )
        };
        self.insertions.push((pipeline.span.start, "{ ".to_owned()));
        self.insertions.push((
            pipeline.span.end,
            format!("; {call} \"${{PIPESTATUS[@]}}\"; }}"),
        ));
    }
}

/// Whether a statement's failure fails the check. Absent where it is no failure at all.
/// `last` is its last pipeline, and `first` its first if it has several.
fn decides(last: &Pipeline, first: Option<&Pipeline>, follows: WhatFollows) -> Option<bool> {
    let (_, command) = last.deciding();
    let role = last.role();
    let Some(first) = first else {
        return match role {
            Role::Test => Some(follows.is_idle || !last.shows_matches()),
            Role::Chore => None,
            // The steps within it have their own notes.
            _ if matches!(command.form, Form::Loop | Form::Choice) => None,
            Role::Other => Some(follows.is_idle && command.form == Form::Simple),
            Role::Display => Some(false),
        };
    };

    // As in `grep -q bad file && exit 1`, where all is well if the first part fails.
    let mut within = command
        .bodies
        .iter()
        .flat_map(|body| all_commands(body))
        .map(|(_, inner)| inner);
    let leaves = |command: &Command| {
        ["break", "continue", "exit", "false", "return"].contains(&command.program())
    };
    if leaves(command) || within.any(leaves) {
        return if first.has_fallback { Some(true) } else { None };
    }

    let is_optional = first.deciding().1.is_question() && !first.has_fallback;
    match role {
        Role::Test => Some(!(is_optional && follows.is_in_loop)),
        _ if is_optional => None,
        Role::Chore if first.role() != Role::Test || command.program().is_empty() => None,
        _ => Some(false),
    }
}
