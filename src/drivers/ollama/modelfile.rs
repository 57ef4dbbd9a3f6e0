//! Reads a Modelfile: the template, the parameters and the rest that Ollama keeps beside weights.

use crate::base::text::{self, suggest};
use crate::base::{Context, Error, Result};
use serde_json::{Map, Value as Json, json};
use std::path::Path;

const INTEGERS: &str = "num_ctx num_batch num_gpu main_gpu num_thread num_keep num_predict \
    draft_num_predict seed top_k repeat_last_n";
const FRACTIONS: &str =
    "temperature top_p min_p typical_p repeat_penalty presence_penalty frequency_penalty";

#[derive(Default, Debug, PartialEq)]
pub struct Modelfile {
    pub template: Option<String>,
    pub system: Option<String>,
    /// The names of code in Ollama that writes prompts and reads replies, in place of a template.
    pub renderer: Option<String>,
    pub parser: Option<String>,
    pub parameters: Map<String, Json>,
    pub messages: Vec<Json>,
}

/// Takes the next word of a line from `rest`.
fn take_word<'a>(rest: &mut &'a str) -> &'a str {
    let text = rest.trim_start_matches([' ', '\t']);
    let end = text.find(char::is_whitespace).unwrap_or(text.len());
    let (word, after) = text.split_at(end);
    *rest = after;
    word
}

fn take_line<'a>(rest: &mut &'a str) -> &'a str {
    let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
    *rest = after;
    line.trim()
}

/// Takes the rest of a line. A value in quotes goes on to the first line that ends in the same.
fn take_value(rest: &mut &str) -> Result<String> {
    let text = rest.trim_start_matches([' ', '\t']);
    let Some(quote) = ["\"\"\"", "\""].into_iter().find(|it| text.starts_with(it)) else {
        return Ok(take_line(rest).to_owned());
    };

    let inside = &text[quote.len()..];
    let mut start = 0;
    for line in inside.split_inclusive('\n') {
        if let Some(last) = line.trim_end().strip_suffix(quote) {
            *rest = &inside[start + line.len()..];
            return Ok(inside[..start + last.len()].to_owned());
        }
        start += line.len();
    }
    Err(Error::bad_input(format!("{quote} is never closed")))
}

fn parameter_value(name: &str, value: &str) -> Result<Json> {
    let parsed = if INTEGERS.split(' ').any(|known| known == name) {
        value.parse::<i64>().ok().map(Json::from)
    } else if FRACTIONS.split(' ').any(|known| known == name) {
        let number = value.parse::<f64>().ok();
        number.filter(|number| number.is_finite()).map(Json::from)
    } else if name == "use_mmap" {
        value.to_lowercase().parse::<bool>().ok().map(Json::from)
    } else {
        let known = INTEGERS.split(' ').chain(FRACTIONS.split(' '));
        return Err(
            Error::bad_input(format!("Ollama reads no parameter `{name}`"))
                .hint(suggest(name, known.chain(["stop", "use_mmap"]))),
        );
    };
    parsed.ok_or_else(|| Error::bad_input(format!("`{value}` is not a value of {name}")))
}

impl Modelfile {
    pub fn read(path: &Path, shown: &str) -> Result<Self> {
        Self::parse(&text::read(path, shown)?, shown)
    }

    fn parse(text: &str, shown: &str) -> Result<Self> {
        let mut modelfile = Self::default();
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            let before = &text[..text.len() - rest.len()];
            if let Err(error) = modelfile.take_instruction(&mut rest) {
                let line = before.matches('\n').count() + 1;
                return Err(error).context(format_args!("{shown}:{line}"));
            }
            rest = rest.trim_start();
        }
        Ok(modelfile)
    }

    fn take_instruction(&mut self, rest: &mut &str) -> Result<()> {
        if rest.starts_with('#') {
            take_line(rest);
            return Ok(());
        }

        match take_word(rest).to_uppercase().as_str() {
            "TEMPLATE" => self.template = Some(take_value(rest)?),
            "SYSTEM" => self.system = Some(take_value(rest)?),
            "RENDERER" => self.renderer = Some(take_value(rest)?),
            "PARSER" => self.parser = Some(take_value(rest)?),
            "PARAMETER" => {
                let name = take_word(rest).to_lowercase();
                self.add_parameter(name, take_value(rest)?)?;
            }
            "MESSAGE" => {
                let role = take_word(rest).to_lowercase();
                let content = take_value(rest)?;
                self.messages
                    .push(json!({"role": role, "content": content}));
            }
            // The pipeline's `model` names the weights, and the others change no answer.
            "FROM" | "LICENSE" | "REQUIRES" => drop(take_value(rest)?),
            word @ ("ADAPTER" | "DRAFT") => {
                return Err(
                    Error::bad_input(format!("{word} names weights that are not pinned")).hint(
                        "make the model with `ollama create`, and give its name as `model.name`",
                    ),
                );
            }
            word => {
                let word = text::shorten(&text::printable(word), 40);
                return Err(Error::bad_input(format!("`{word}` is not an instruction"))
                    .hint("put a template between TEMPLATE \"\"\" and \"\"\""));
            }
        }
        Ok(())
    }

    fn add_parameter(&mut self, name: String, value: String) -> Result<()> {
        if name != "stop" {
            let value = parameter_value(&name, &value)?;
            self.parameters.insert(name, value);
            return Ok(());
        }
        if let Json::Array(stops) = self.parameters.entry(name).or_insert(json!([])) {
            stops.push(value.into());
        }
        Ok(())
    }

    /// Whether it says how a chat becomes a prompt.
    pub fn shapes_prompt(&self) -> bool {
        self.template.is_some() || self.renderer.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_their_quotes_lines_and_types() -> Result<()> {
        let text = "# a note\nFROM ./other.gguf\n\ntemplate \"\"\"{{ if eq .Role \"tool\" }}\n\
                    # kept\n\"\"\"\nSYSTEM \"two\nlines\"\nPARAMETER stop <|end|>\n\
                    PARAMETER stop \"a b\"\nPARAMETER top_k 3\nPARAMETER temperature .5\n\
                    MESSAGE user Is it so?";
        let modelfile = Modelfile::parse(text, "Modelfile")?;

        let template = "{{ if eq .Role \"tool\" }}\n# kept\n";
        assert_eq!(modelfile.template.as_deref(), Some(template));
        assert_eq!(modelfile.system.as_deref(), Some("two\nlines"));
        assert_eq!(
            json!(modelfile.parameters),
            json!({"stop": ["<|end|>", "a b"], "top_k": 3, "temperature": 0.5})
        );
        assert_eq!(
            modelfile.messages,
            [json!({"role": "user", "content": "Is it so?"})]
        );
        Ok(())
    }

    #[test]
    fn a_slip_is_refused_with_its_line() {
        let cases = [
            ("TEMPLATE \"\"\"open\n", "is never closed"),
            ("TEMPLATE \"", "is never closed"),
            ("PARAMETER temprature 1", "no parameter"),
            ("PARAMETER top_k many", "not a value"),
            ("PARAMETER", "no parameter"),
            ("ADAPTER ./lora.gguf", "not pinned"),
            ("{{ .Prompt }}", "not an instruction"),
        ];
        for (line, complaint) in cases {
            let outcome = Modelfile::parse(&format!("FROM a\n{line}"), "Modelfile");
            let is_refused = outcome.is_err_and(|error| {
                error.message.starts_with("Modelfile:2") && error.message.contains(complaint)
            });
            assert!(is_refused, "{line}");
        }
    }
}
