//! Surveys a check's shell text, and the grader's scripts that it runs.

use super::confirm::{Sign, Suspicion};
use super::paths::{GraderPath, grader_path, missing_file, read_script};
use super::python::{is_given_tests, is_tool};
use super::{Survey, is_name};
use crate::base::text::shell_word;
use crate::checks::script::role::{is_python, is_shell};
use crate::checks::script::{self, Command, Form, Statement};
use crate::sandbox::Access;

const SYSTEM_FOLDERS: [&str; 4] = ["/usr/", "/bin/", "/sbin/", "/opt/"];

impl Survey {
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
    pub(super) fn look_at_inner_command(&mut self, command: &str, script: &str) {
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
    pub(super) fn look_at_shell(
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

    pub(super) fn suspect_program(
        &mut self,
        program: &str,
        sign: fn(String) -> Sign,
        has_fallback: bool,
    ) {
        self.suspicions.push(Suspicion {
            sign: sign(program.to_owned()),
            probe: format!("command -v {}", shell_word(program)),
            reason: format!("the sandbox lacks the program `{program}`, which the grader runs"),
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
}
