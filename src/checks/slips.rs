//! Slips of a grader's own, which must not pass for the model's failure.
//!
//! Anything that a check prints may be the model's, and so may its status. So those only raise a
//! suspicion, about something that the grader's own text names. A look at the key or at the sandbox
//! settles it.

mod comparisons;

use super::script::role::{is_python, is_shell};
use super::script::{self, Command, Form, Statement};
use crate::base::text::{one_line, shell_word, suggest};
use crate::base::{Result, files};
use crate::sandbox::{Access, Ending, Sandbox};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// Python says the same of a missing tool and of a module that the model did not write. No task
/// asks for one of these.
const PYTHON_TOOLS: [&str; 24] = [
    "behave",
    "black",
    "bs4",
    "coverage",
    "docx",
    "flake8",
    "hypothesis",
    "jsonschema",
    "matplotlib",
    "mypy",
    "nose",
    "nose2",
    "numpy",
    "openpyxl",
    "pandas",
    "pptx",
    "pylint",
    "pytest",
    "requests",
    "ruff",
    "scipy",
    "sklearn",
    "tox",
    "yaml",
];
/// They make a path, or ask whether there is one, so it need not exist.
const PATH_TAKERS: [&str; 8] = ["[", "[[", "echo", "mkdir", "printf", "rm", "test", "touch"];
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/", "/bin/", "/sbin/", "/opt/"];

/// The grader's text as it bears on one check: the command, and the scripts of the key that it
/// runs.
#[derive(Default)]
pub struct Survey {
    /// Found before anything runs.
    pub slip: Option<String>,
    /// The grader itself may link to the key.
    pub makes_links: bool,
    /// It runs a script of its own that is not a shell's.
    pub runs_other_language: bool,
    /// The check's text, and those of its shell scripts that have the key.
    pub keyed_texts: Vec<String>,
    suspicions: Vec<Suspicion>,
    seen: BTreeSet<PathBuf>,
}

struct Suspicion {
    sign: Sign,
    /// A command that fails if the slip is real.
    probe: String,
    reason: String,
    /// The grader goes on if this fails, so a pass stands.
    has_fallback: bool,
}

enum Sign {
    /// The check's own shell did not find it.
    NotFound(String),
    /// Something further down did not find it.
    NoProgram(String),
    /// The same, where only a complaint that names it is a sign.
    Complaint(String),
    NoModule(String),
    BadSyntax,
    /// Grep complained, or its complaints were thrown away.
    BadPattern {
        is_silenced: bool,
    },
    /// It leaves no trace.
    Always,
}

/// What a check left to go by.
pub struct Traces<'a> {
    pub has_passed: bool,
    pub ending: Ending,
    pub printed: &'a str,
    /// The programs that the check's own shell did not find.
    pub not_found: Vec<&'a str>,
}

/// A word that names a path below one of the grader's folders.
struct GraderPath {
    /// With its variable, for the sandbox and for people.
    typed: String,
    on_host: PathBuf,
}

fn grader_path(word: &str, access: &Access) -> Option<GraderPath> {
    let word = &word[word.find('$')?..];
    for (variable, folder) in &access.folders {
        let rest = word
            .strip_prefix(&format!("${variable}/"))
            .or(word.strip_prefix(&format!("${{{variable}}}/")));
        let Some(rest) = rest else { continue };
        let is_literal = !rest.contains([
            '$', '`', '*', '?', '[', '{', ':', ' ', '\'', '"', ')', ';', ',',
        ]);
        if is_literal && files::stays_inside(rest) {
            return Some(GraderPath {
                typed: format!("${variable}/{rest}"),
                on_host: folder.join(rest),
            });
        }
    }
    None
}

/// Whether a shell would look for it on the PATH.
fn is_name(program: &str) -> bool {
    !program.is_empty()
        && program
            .chars()
            .all(|c| c.is_alphanumeric() || "._+-".contains(c))
}

fn missing_file(place: &GraderPath) -> String {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(place.on_host.parent().unwrap_or(&place.on_host))
        .into_iter()
        .flatten()
        .flatten()
    {
        names.push(entry.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    let hint = suggest(
        &files::name_of(&place.on_host),
        names.iter().map(String::as_str),
    );
    format!(
        "the grader names {}, which does not exist; {hint}",
        place.typed
    )
}

fn read_script(path: &Path) -> Option<String> {
    if path.metadata().ok()?.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
}

/// Whether it is given the whole key or its tests, as only a test runner would be.
fn is_given_tests(command: &Command) -> bool {
    command.call().iter().any(|word| {
        let word = word.replace(['{', '}'], "");
        let rest = word.strip_prefix("$MMBT_KEY");
        rest.is_some_and(|rest| ["", "/", "/tests", "/tests/"].contains(&rest))
    })
}

fn is_tool(module: &str) -> bool {
    let name = module.split('.').next().unwrap_or_default();
    let is_misspelt_runner = ["pytest", "unittest"]
        .iter()
        .any(|runner| strsim::osa_distance(runner, name) == 1);
    PYTHON_TOOLS.contains(&name) || is_misspelt_runner
}

impl Survey {
    pub fn of(text: &str, statements: &[Statement], access: &Access) -> Self {
        let mut survey = Self::default();
        let probe = "bash -n \"$MMBT_GUARD/check.sh\"".to_owned();
        let reason = "the check's command is not valid bash".to_owned();
        survey.suspicions.push(Suspicion {
            sign: Sign::BadSyntax,
            probe,
            reason,
            has_fallback: false,
        });
        survey.look_at_paths(text, statements, access);
        survey.look_at_variables(text, statements);
        survey.look_at_shell(text, statements, access, true);
        survey
    }

    fn found(&mut self, slip: String) {
        self.slip.get_or_insert(slip);
    }

    /// A misspelt path in the command fails every cell, or after `!` passes every one.
    fn look_at_paths(&mut self, text: &str, statements: &[Statement], access: &Access) {
        let known: Vec<_> = access.folders.iter().map(|(name, _)| *name).collect();
        for after_sign in text.split('$').skip(1) {
            let Some((name, _)) = after_sign.split_once('/') else {
                continue;
            };
            let name = name.trim_matches(['{', '}', '"']);
            let is_ours = name.starts_with("MMBT")
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if is_ours && !known.contains(&name) && !text.contains(&format!("{name}=")) {
                self.found(format!(
                    "the grader uses ${name}, which is not set; {}",
                    suggest(name, known.clone())
                ));
            }
        }

        let mut optional = BTreeSet::new();
        for (_, command) in script::all_commands(statements) {
            for word in command.words.iter().chain(&command.reads) {
                let Some(place) = grader_path(word, access) else {
                    continue;
                };
                if PATH_TAKERS.contains(&command.program()) {
                    optional.insert(place.on_host);
                } else if !place.on_host.exists() && !optional.contains(&place.on_host) {
                    self.found(missing_file(&place));
                }
            }

            let code = command.script().unwrap_or(command.program());
            let in_key = code
                .trim_start_matches("./")
                .strip_prefix("key/")
                .map(|rest| format!("$MMBT_KEY/{rest}"));
            if let Some(place) = in_key.and_then(|word| grader_path(&word, access))
                && place.on_host.is_file()
            {
                self.found(format!(
                    "a check runs in the workspace, so write {} for {code}",
                    place.typed
                ));
            }
        }
    }

    /// `lacking` is what the grader's Python noted as it crashed, such as `module pandas`.
    pub fn python_slip(&self, lacking: &[&str]) -> Option<String> {
        let (kind, name) = lacking.first()?.split_once(' ')?;
        let name = one_line(name);
        if kind == "file" {
            return Some(format!("the grader opens {name}, which does not exist"));
        }
        // The module may be one that the model's work was to install.
        if self.keyed_texts.iter().any(|it| it.contains("install")) {
            return None;
        }
        Some(format!(
            "the grader imports `{name}`, which the sandbox lacks; if the model is to write it, \
             put `PYTHONPATH=.` before the command"
        ))
    }

    /// Follows `make -f` into the recipes of a Makefile of the grader's.
    fn look_at_makefile(&mut self, command: &Command, access: &Access) {
        for pair in command.call().windows(2).filter(|pair| pair[0] == "-f") {
            let place = grader_path(&pair[1], access);
            let Some(text) = place.and_then(|it| read_script(&it.on_host)) else {
                continue;
            };
            for recipe in text.lines().filter_map(|line| line.strip_prefix('\t')) {
                self.look_at_inner_command(recipe.trim_start_matches(['@', '-', '+']), &text);
            }
        }
    }

    /// `command` is shell text within `script`. A script that passes all the same has dealt with
    /// a missing program.
    fn look_at_inner_command(&mut self, command: &str, script: &str) {
        if script.replace("PYTHONPATH", "").contains("PATH") {
            return;
        }
        let statements = script::parse(command).unwrap_or_default();
        for (pipeline, inner) in script::all_commands(&statements) {
            if is_name(inner.program()) && !pipeline.has_other_test {
                self.suspect_program(inner.program(), Sign::Complaint, true);
            }
        }
    }

    /// `is_check` for the check's own text, whose shell notes each name that it does not find.
    fn look_at_shell(
        &mut self,
        text: &str,
        statements: &[Statement],
        access: &Access,
        is_check: bool,
    ) {
        self.makes_links |= ["ln -", "cp -s", "cp -rs", "cp -as"]
            .iter()
            .any(|call| text.contains(call));
        self.keyed_texts.push(text.to_owned());
        let commands = script::all_commands(statements);
        // With another PATH, or in a script of the workspace, a name may be one that the model was
        // to provide.
        let has_own_path = text.replace("PYTHONPATH=", "").contains("PATH=")
            || commands.iter().any(|(_, command)| {
                [".", "source"].contains(&command.program())
                    && !command.script().unwrap_or_default().contains("MMBT_")
            });

        for (pipeline, command) in &commands {
            let program = command.program();
            let is_function = commands
                .iter()
                .any(|(_, other)| other.form == Form::Function && other.words == [program]);
            let is_name = is_name(program);
            let is_systems = (is_name && !has_own_path && !is_function)
                || (SYSTEM_FOLDERS
                    .iter()
                    .any(|folder| program.starts_with(folder))
                    && !program.contains('$'));
            let is_optional = ["command -v", "which", "type", "hash"]
                .iter()
                .any(|lookup| text.contains(&format!("{lookup} {program} ")));
            if is_systems && !is_optional && !pipeline.has_other_test {
                let is_noted = is_check && is_name && command.words[0] == program;
                let sign = if is_noted {
                    Sign::NotFound
                } else {
                    Sign::NoProgram
                };
                self.suspect_program(program, sign, pipeline.has_fallback);
            }

            let is_systems_python = is_systems && is_python(program) && !pipeline.has_other_test;
            let python = if is_systems_python {
                Some(program)
            } else {
                None
            };
            if let Some((python, module)) = python.zip(command.module())
                && (is_tool(module) || is_given_tests(command))
            {
                self.suspect_module(python, module, pipeline.has_fallback);
            }
            if program == "make" {
                self.look_at_makefile(command, access);
            }
            self.suspect_pattern(text, command);

            let has_inline_code = command.call().iter().any(|word| word == "-c");
            let inline = if has_inline_code {
                command.script()
            } else {
                None
            };
            let keyed_before = self.keyed_texts.len();
            match (inline, python) {
                (Some(code), Some(python)) => self.look_at_python(code, python),
                (Some(code), None) if is_shell(program) && code.len() < text.len() => {
                    self.look_at_shell(
                        code,
                        &script::parse(code).unwrap_or_default(),
                        access,
                        false,
                    );
                }
                _ => self.look_at_script(command, python, access),
            }
            if command.is_keyless() || inline.is_some_and(|code| !code.contains("MMBT_")) {
                self.keyed_texts.truncate(keyed_before);
            }
        }
    }

    fn suspect_program(&mut self, program: &str, sign: fn(String) -> Sign, has_fallback: bool) {
        self.suspicions.push(Suspicion {
            sign: sign(program.to_owned()),
            probe: format!("command -v {}", shell_word(program)),
            reason: format!("the sandbox lacks the program `{program}`, which the grader runs"),
            has_fallback,
        });
    }

    fn suspect_module(&mut self, python: &str, module: &str, has_fallback: bool) {
        let name = module.split('.').next().unwrap_or_default();
        // A module that is no known tool may be the model's, so it is looked for and not run.
        let (folders, code) = if is_tool(name) {
            ("", format!("import {name}"))
        } else {
            let finder = "from importlib.machinery import PathFinder";
            (
                ":$OLDPWD",
                format!("{finder}; assert PathFinder.find_spec({name:?})"),
            )
        };
        let import = shell_word(&code);
        self.suspicions.push(Suspicion {
            sign: Sign::NoModule(name.to_owned()),
            probe: format!(
                "PYTHONPATH=$MMBT_KEY:$MMBT_LIB{folders} {} -s -c {import}",
                shell_word(python)
            ),
            reason: format!(
                "the sandbox's {python} lacks the module `{name}`, which the grader needs"
            ),
            has_fallback,
        });
    }

    /// Follows a command into the script of the grader's that it runs, if it runs one.
    fn look_at_script(&mut self, command: &Command, python: Option<&str>, access: &Access) {
        let is_direct = grader_path(command.program(), access).is_some();
        let word = if is_direct {
            Some(command.program())
        } else {
            command.script()
        };
        let Some(place) = word
            .filter(|word| word.starts_with('$'))
            .and_then(|word| grader_path(word, access))
        else {
            return;
        };
        if !place.on_host.exists() {
            return self.found(missing_file(&place));
        }
        if is_direct && !crate::base::process::is_executable(&place.on_host) {
            return self.found(format!(
                "{} is not executable; put its interpreter before it",
                place.typed
            ));
        }
        if !self.seen.insert(place.on_host.clone()) {
            return;
        }
        let Some(text) = read_script(&place.on_host).filter(|text| !text.contains('\0')) else {
            return;
        };

        self.look_at_script_text(command, &place, &text, python, access);
    }

    fn look_at_script_text(
        &mut self,
        command: &Command,
        place: &GraderPath,
        text: &str,
        python: Option<&str>,
        access: &Access,
    ) {
        let is_direct = grader_path(command.program(), access).is_some();
        let first_line = text.split('\n').next().unwrap_or_default();
        let named = first_line
            .strip_prefix("#!")
            .and_then(script::parse)
            .unwrap_or_default();
        let named = script::all_commands(&named)
            .first()
            .map(|(_, command)| command.program().to_owned());
        let interpreter = if is_direct {
            named.unwrap_or("bash".to_owned())
        } else {
            command.program().to_owned()
        };
        if first_line.ends_with('\r') && (is_direct || is_shell(&interpreter)) {
            let way_out =
                "save it with LF, and keep git from changing it with `-text` in .gitattributes";
            return self.found(format!(
                "{} has CRLF line ends, which a shell cannot run; {way_out}",
                place.typed
            ));
        }
        if is_direct {
            self.suspect_program(&interpreter, Sign::NoProgram, false);
        }

        self.runs_other_language |= !is_shell(&interpreter);
        if is_shell(&interpreter) {
            let shell = if [".", "source"].contains(&interpreter.as_str()) {
                "bash"
            } else {
                &interpreter
            };
            self.suspect_syntax(place, &format!("{} -n", shell_word(shell)));
            self.look_at_shell(
                text,
                &script::parse(text).unwrap_or_default(),
                access,
                false,
            );
        } else if is_python(&interpreter) && (is_direct || python.is_some()) {
            let compile = "import sys; compile(open(sys.argv[1], \"rb\").read(), \"\", \"exec\")";
            self.suspect_syntax(
                place,
                &format!("{} -I -c '{compile}'", shell_word(&interpreter)),
            );
            self.look_at_python(text, &interpreter);
        }
    }

    fn suspect_syntax(&mut self, place: &GraderPath, checker: &str) {
        self.suspicions.push(Suspicion {
            sign: Sign::BadSyntax,
            probe: format!("{checker} \"{}\"", place.typed),
            reason: format!("the grader's script {} has a syntax error", place.typed),
            has_fallback: false,
        });
    }

    fn look_at_python(&mut self, text: &str, python: &str) {
        self.makes_links |= text.contains(".symlink(") || text.contains(".symlink_to(");
        for line in text.lines().flat_map(|line| line.split("; ")) {
            let Some(names) = line.strip_prefix("import ").or(line.strip_prefix("from ")) else {
                continue;
            };
            for name in names.split(',') {
                let module = name.split_whitespace().next().unwrap_or_default();
                if is_tool(module) {
                    self.suspect_module(python, module, false);
                }
            }
        }

        // As in `os.system("pytest -q")`.
        for opening in ["subprocess.", "os.system", "os.popen"] {
            for call in text.split(opening).skip(1) {
                let arguments = call.split_once('(').unwrap_or_default().1;
                if let Some(quoted) = arguments.trim_start().strip_prefix(['"', '\'']) {
                    let command = quoted.split(['"', '\'']).next().unwrap_or_default();
                    self.look_at_inner_command(command, text);
                }
            }
        }

        // As in `subprocess.run(["pytest", ...`. A script that passes all the same has dealt with
        // it.
        for call in text.split("subprocess.").skip(1) {
            let Some((_, arguments)) = call.split_once('(') else {
                continue;
            };
            let Some(list) = arguments.trim_start().strip_prefix('[') else {
                continue;
            };
            let Some(quoted) = list.trim_start().strip_prefix(['"', '\'']) else {
                continue;
            };
            let program = quoted.split(['"', '\'']).next().unwrap_or_default();
            if is_name(program) {
                self.suspect_program(program, Sign::NoProgram, true);
            }
        }
    }

    /// The slip that explains what the check did, if there is one.
    pub async fn confirm(
        &self,
        traces: &Traces<'_>,
        sandbox: &mut Sandbox,
    ) -> Result<Option<String>> {
        let mut asked = BTreeSet::new();
        for suspicion in &self.suspicions {
            let is_excused = traces.has_passed && suspicion.has_fallback;
            if is_excused || !suspicion.sign.shows_in(traces) || !asked.insert(&suspicion.probe) {
                continue;
            }
            let probe = format!("cd / && {}", suspicion.probe);
            let answer = sandbox.run(&probe, Duration::from_secs(60), 2000).await?;
            if matches!(answer.ending, Ending::Exited(1 | 2)) {
                return Ok(Some(suspicion.reason.clone()));
            }
        }
        Ok(None)
    }
}

fn complains_of(printed: &str, name: &str) -> bool {
    let complaints = ["not found", "No such file"];
    printed
        .lines()
        .any(|line| line.contains(name) && complaints.iter().any(|words| line.contains(words)))
}

impl Sign {
    fn shows_in(&self, traces: &Traces) -> bool {
        let printed = traces.printed;
        match self {
            Self::NotFound(name) => traces.not_found.contains(&name.as_str()),
            Self::Always => true,
            Self::BadPattern { is_silenced } => *is_silenced || printed.contains("grep: "),
            Self::Complaint(name) => complains_of(printed, &format!(" {name}: ")),
            Self::NoProgram(name) => {
                traces.not_found.contains(&name.as_str())
                    || matches!(traces.ending, Ending::Exited(126 | 127))
                    || complains_of(printed, name)
            }
            // The check may have thrown the complaint away, so any failure is reason to ask.
            Self::NoModule(name) => {
                !traces.has_passed || printed.contains(&format!("No module named {name}"))
            }
            Self::BadSyntax => {
                let complaints = ["yntax error", "SyntaxError", "IndentationError", "TabError"];
                let has_complaint = complaints
                    .iter()
                    .any(|complaint| printed.contains(complaint));
                !traces.has_passed && (has_complaint || traces.ending == Ending::Exited(2))
            }
        }
    }
}
