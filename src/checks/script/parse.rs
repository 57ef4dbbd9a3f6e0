//! Shell text to statements, each with its place in the text.

use super::role::Role;
use super::{Command, Form, Pipeline, Statement, is_in_variable_name};
use std::collections::VecDeque;

const MAX_DEPTH: usize = 50;
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
/// The longest come first.
const REDIRECTIONS: [&str; 12] = [
    "<<<", "<<-", "&>>", "<<", ">>", "&>", ">&", "<&", "<>", ">|", "<", ">",
];

/// Absent for text that this reading cannot follow, which is seldom text that bash can.
pub fn parse(text: &str) -> Option<Vec<Statement>> {
    let mut reader = Reader {
        text,
        at: 0,
        depth: 0,
        document_ends: VecDeque::new(),
    };
    let statements = reader.list()?;
    if !reader.rest().is_empty() {
        return None;
    }
    Some(statements)
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    /// The last lines of the here-documents that begin on the next line.
    document_ends: VecDeque<String>,
}

fn ends_word(c: char) -> bool {
    " \t\n;&|()<>".contains(c)
}

fn is_assignment(typed: &str) -> bool {
    let Some((name, _)) = typed.split_once('=') else {
        return false;
    };
    let name = name.split(['[', '+']).next().unwrap_or_default();
    !name.is_empty() && name.chars().all(is_in_variable_name)
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn next_char(&mut self) -> Option<char> {
        let c = self.rest().chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    fn take(&mut self, start: &str) -> bool {
        let is_there = self.rest().starts_with(start);
        if is_there {
            self.at += start.len();
        }
        is_there
    }

    fn next_word(&self) -> &'a str {
        self.rest().split(ends_word).next().unwrap_or_default()
    }

    fn take_word(&mut self, word: &str) -> bool {
        self.next_word() == word && self.take(word)
    }

    fn expect(&mut self, word: &str) -> Option<()> {
        self.skip_lines();
        if self.take_word(word) { Some(()) } else { None }
    }

    fn expect_closing_bracket(&mut self) -> Option<()> {
        if self.take(")") { Some(()) } else { None }
    }

    /// Spaces and a comment, up to the end of the line.
    fn skip_blanks(&mut self) {
        while self.take(" ") || self.take("\t") || self.take("\\\n") {}
        if self.rest().starts_with('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.take("\n") {
            while let Some(end) = self.document_ends.pop_front() {
                for line in self.rest().split_inclusive('\n') {
                    self.at += line.len();
                    if line.trim_start_matches('\t').trim_end_matches('\n') == end {
                        break;
                    }
                }
            }
            self.skip_blanks();
        }
    }

    /// From just after `open` to just after its `close`.
    fn skip_brackets(&mut self, open: char, close: char) -> Option<()> {
        let mut unclosed = 1;
        while unclosed > 0 {
            match self.next_char()? {
                '\\' => {
                    self.next_char();
                }
                c if c == close => unclosed -= 1,
                c if c == open => unclosed += 1,
                _ => {}
            }
        }
        Some(())
    }

    fn list(&mut self) -> Option<Vec<Statement>> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }

        let mut statements = Vec::new();
        loop {
            self.skip_lines();
            let is_closed =
                CLOSERS.contains(&self.next_word()) || self.rest().starts_with([')', ';']);
            if is_closed || self.rest().is_empty() {
                self.depth -= 1;
                return Some(statements);
            }
            statements.push(self.statement()?);
        }
    }

    fn statement(&mut self) -> Option<Statement> {
        let mut pipelines = vec![self.pipeline()?];
        loop {
            let is_fallback = self.take("||");
            if !is_fallback && !self.take("&&") {
                break;
            }
            self.skip_lines();
            let next = self.pipeline()?;
            if is_fallback {
                let is_test = next
                    .commands
                    .iter()
                    .any(|command| command.role() == Role::Test && command.program() != "false");
                for earlier in &mut pipelines {
                    earlier.has_fallback = true;
                    earlier.has_other_test |= is_test;
                }
            }
            pipelines.push(next);
        }
        if self.rest().starts_with('(') {
            return None;
        }

        let is_background = self.take("&");
        if !self.rest().starts_with(";;") && !self.rest().starts_with(";&") {
            self.take(";");
        }
        let span = pipelines.first()?.span.start..pipelines.last()?.span.end;
        Some(Statement {
            pipelines,
            is_background,
            span,
        })
    }

    fn pipeline(&mut self) -> Option<Pipeline> {
        let start = self.at;
        if self.take_word("time") {
            self.skip_blanks();
            self.take_word("-p");
            self.skip_blanks();
        }
        let mut pipeline = Pipeline {
            is_negated: self.take_word("!"),
            ..Pipeline::default()
        };
        loop {
            self.skip_lines();
            pipeline.commands.push(self.command()?);
            if self.rest().starts_with("||") || !(self.take("|&") || self.take("|")) {
                break;
            }
        }
        pipeline.span = start..pipeline.commands.last()?.span.end;
        Some(pipeline)
    }

    fn command(&mut self) -> Option<Command> {
        let start = self.at;
        let mut command = Command::default();
        self.compound(&mut command)?;

        let mut end = self.at;
        loop {
            self.skip_blanks();
            if self.redirection(&mut command)? {
                end = self.at;
                continue;
            }
            if command.words.len() == 1 && self.rest().starts_with('(') {
                self.function(&mut command)?;
                end = self.at;
                continue;
            }
            let begins = self.at;
            let word = self.word(&mut command)?;
            if self.at == begins {
                break;
            }
            end = self.at;
            if !command.words.is_empty() || !is_assignment(&self.text[begins..end]) {
                command.words.push(word);
            }
        }
        command.span = start..end;
        if end > start { Some(command) } else { None }
    }

    /// Takes nothing from a simple command.
    fn compound(&mut self, command: &mut Command) -> Option<()> {
        let start = self.at;
        if self.take("((") {
            self.skip_brackets('(', ')')?;
            self.expect_closing_bracket()?;
            let is_comparison = ["==", "!=", "<", ">"]
                .iter()
                .any(|sign| self.text[start..self.at].contains(sign));
            command
                .words
                .push(if is_comparison { "[[" } else { "let" }.to_owned());
        } else if self.take_word("[[") {
            self.double_brackets(command)?;
        } else if self.take("(") {
            command.form = Form::Group;
            command.bodies.push(self.list()?);
            self.expect_closing_bracket()?;
        } else if self.take_word("{") {
            command.form = Form::Group;
            command.bodies.push(self.list()?);
            self.expect("}")?;
        } else if self.take_word("if") {
            self.branches(command)?;
        } else if self.take_word("case") {
            self.cases(command)?;
        } else if self.take_word("while") || self.take_word("until") {
            command.conditions = self.list()?;
            self.loop_body(command)?;
        } else if self.take_word("for") {
            self.loop_values(command)?;
            self.loop_body(command)?;
        } else if self.take_word("function") {
            self.skip_blanks();
            let name = self.word(command)?;
            command.words.push(name);
            self.function(command)?;
        }
        Some(())
    }

    fn double_brackets(&mut self, command: &mut Command) -> Option<()> {
        command.words.push("[[".to_owned());
        while !self.take_word("]]") {
            let begins = self.at;
            let word = self.word(command)?;
            if self.at == begins {
                self.next_char()?;
            } else {
                command.words.push(word);
            }
        }
        Some(())
    }

    fn branches(&mut self, command: &mut Command) -> Option<()> {
        command.form = Form::Choice;
        loop {
            command.conditions.extend(self.list()?);
            self.expect("then")?;
            command.bodies.push(self.list()?);
            if !self.take_word("elif") {
                break;
            }
        }
        if self.take_word("else") {
            command.bodies.push(self.list()?);
        }
        self.expect("fi")
    }

    fn cases(&mut self, command: &mut Command) -> Option<()> {
        command.form = Form::Choice;
        self.skip_blanks();
        self.word(command)?;
        self.expect("in")?;
        while self.expect("esac").is_none() {
            while !self.take(")") {
                let begins = self.at;
                self.word(command)?;
                if self.at == begins {
                    self.next_char()?;
                }
            }
            command.bodies.push(self.list()?);
            let _ = self.take(";;&") || self.take(";;") || self.take(";&");
        }
        Some(())
    }

    fn loop_values(&mut self, command: &mut Command) -> Option<()> {
        self.skip_blanks();
        if self.take("(") {
            self.skip_brackets('(', ')')?;
        }
        loop {
            self.skip_blanks();
            let begins = self.at;
            if self.next_word() != "do" {
                self.word(command)?;
            }
            if self.at == begins {
                self.take(";");
                return Some(());
            }
        }
    }

    fn loop_body(&mut self, command: &mut Command) -> Option<()> {
        command.form = Form::Loop;
        self.expect("do")?;
        command.bodies.push(self.list()?);
        self.expect("done")
    }

    /// From just after the name.
    fn function(&mut self, command: &mut Command) -> Option<()> {
        self.skip_blanks();
        if self.take("(") {
            self.skip_blanks();
            self.expect_closing_bracket()?;
        }
        self.skip_lines();
        if self.next_word() == "function" {
            return None;
        }

        let mut body = Command::default();
        self.compound(&mut body)?;
        command.form = Form::Function;
        command.nested.extend(body.conditions);
        command.nested.extend(body.bodies.into_iter().flatten());
        Some(())
    }

    /// Whether there was one.
    fn redirection(&mut self, command: &mut Command) -> Option<bool> {
        let after_number = self.rest().trim_start_matches(|c: char| c.is_ascii_digit());
        let Some(sign) = REDIRECTIONS
            .into_iter()
            .find(|sign| after_number.starts_with(sign))
        else {
            return Some(false);
        };
        if after_number.starts_with("<(") || after_number.starts_with(">(") {
            return Some(false);
        }

        self.at = self.text.len() - after_number.len() + sign.len();
        self.skip_blanks();
        let target = self.word(command)?;
        match sign {
            "<<" | "<<-" => self.document_ends.push_back(target),
            "<" => command.reads.push(target),
            ">" | ">>" | ">|" | "&>" | "&>>" => command.writes.push(target),
            _ => {}
        }
        Some(true)
    }

    /// Takes nothing where no word begins.
    fn word(&mut self, command: &mut Command) -> Option<String> {
        let mut word = String::new();
        let mut is_quoted = false;
        loop {
            let begins = self.at;
            if let Some(name) = super::syntax::leading_variable(self.rest()) {
                command.variables.push(name.to_owned());
            }
            if self.expansion(command, is_quoted)? {
                word.push_str(&self.text[begins..self.at]);
                continue;
            }
            if !is_quoted && self.rest().chars().next().is_none_or(ends_word) {
                return Some(word);
            }
            match self.next_char()? {
                '"' => is_quoted = !is_quoted,
                '\\' => {
                    if let Some(escaped) = self.next_char()
                        && escaped != '\n'
                    {
                        word.push(escaped);
                    }
                }
                '\'' if !is_quoted => {
                    let (text, _) = self.rest().split_once('\'')?;
                    word.push_str(text);
                    self.at += text.len() + 1;
                }
                c => word.push(c),
            }
        }
    }

    /// Takes a part of a word that may hold spaces and brackets, and says whether there was one.
    fn expansion(&mut self, command: &mut Command, is_quoted: bool) -> Option<bool> {
        if self.take("$((") {
            self.skip_brackets('(', ')')?;
            self.expect_closing_bracket()?;
        } else if self.take("$(") || (!is_quoted && (self.take("<(") || self.take(">("))) {
            command.nested.extend(self.list()?);
            self.expect_closing_bracket()?;
        } else if self.take("${") {
            self.skip_brackets('{', '}')?;
        } else if self.take("`") {
            let start = self.at;
            self.skip_brackets('`', '`')?;
            // It holds no backtick, so this goes no deeper. Its spans are of no use.
            let inner = &self.text[start..self.at - 1];
            if !inner.contains('`') {
                command.nested.extend(parse(inner).unwrap_or_default());
            }
        } else if !is_quoted && self.take("$'") {
            self.skip_brackets('\'', '\'')?;
        } else if !is_quoted && self.take("=(") {
            self.skip_brackets('(', ')')?;
        } else {
            return Some(false);
        }
        Some(true)
    }
}
