//! Surveys a grader's Python for the modules and programs that it needs.

use super::confirm::{Sign, Suspicion};
use super::{Survey, is_name};
use crate::base::text::{one_line, shell_word};
use crate::checks::script::Command;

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

/// Whether it is given the whole key or its tests, as only a test runner would be.
pub(super) fn is_given_tests(command: &Command) -> bool {
    command.call().iter().any(|word| {
        let word = word.replace(['{', '}'], "");
        let rest = word.strip_prefix("$MMBT_KEY");
        rest.is_some_and(|rest| ["", "/", "/tests", "/tests/"].contains(&rest))
    })
}

pub(super) fn is_tool(module: &str) -> bool {
    let name = module.split('.').next().unwrap_or_default();
    let is_misspelt_runner = ["pytest", "unittest"]
        .iter()
        .any(|runner| strsim::osa_distance(runner, name) == 1);
    PYTHON_TOOLS.contains(&name) || is_misspelt_runner
}

impl Survey {
    pub(super) fn look_at_python(&mut self, text: &str, python: &str) {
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

    pub(super) fn suspect_module(&mut self, python: &str, module: &str, has_fallback: bool) {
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
}
