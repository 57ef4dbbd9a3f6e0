//! Keeps whatever a model or a user wrote as plain text, in Markdown and in a link's address.

use crate::base::text::one_line;

pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut before = ' ';
    let line = one_line(text);
    for (index, c) in line.char_indices() {
        let is_inside_word = before.is_alphanumeric()
            && line[index + c.len_utf8()..].starts_with(char::is_alphanumeric);
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '_' if is_inside_word => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
        before = c;
    }
    escaped
}
