//! Server-sent events, from bytes that may be split anywhere.

/// Far above any one event, and a bound on what an endless line can cost.
const MAX_EVENT_BYTES: usize = 64 << 20;

#[derive(Debug, PartialEq)]
pub struct Event {
    pub is_error: bool,
    pub data: String,
}

#[derive(Default)]
pub struct Parser {
    line: Vec<u8>,
    after_carriage_return: bool,
    data: Option<String>,
    is_error: bool,
}

impl Parser {
    /// Returns the events that `bytes` completes, or nothing if one is over the limit.
    pub fn push(&mut self, bytes: &[u8]) -> Option<Vec<Event>> {
        let mut events = Vec::new();
        for &byte in bytes {
            let ends_pair = self.after_carriage_return && byte == b'\n';
            self.after_carriage_return = byte == b'\r';
            if ends_pair {
                continue;
            }
            if !matches!(byte, b'\n' | b'\r') {
                self.line.push(byte);
            } else if let Some(event) = self.end_line() {
                events.push(event);
            }
        }

        let pending_bytes = self.line.len() + self.data.as_ref().map_or(0, String::len);
        if pending_bytes > MAX_EVENT_BYTES {
            return None;
        }
        Some(events)
    }

    /// The last event of a stream that lacks its closing blank line.
    pub fn finish(&mut self) -> Vec<Event> {
        self.end_line().into_iter().chain(self.dispatch()).collect()
    }

    fn end_line(&mut self) -> Option<Event> {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}');
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);

        match field {
            "" if line.is_empty() => return self.dispatch(),
            "event" => self.is_error = value == "error",
            // Older llama.cpp builds send errors in a field of their own.
            "data" | "error" => {
                self.is_error |= field == "error";
                let data = self.data.get_or_insert_default();
                if !data.is_empty() {
                    data.push('\n');
                }
                data.push_str(value);
            }
            _ => {}
        }
        None
    }

    fn dispatch(&mut self) -> Option<Event> {
        let is_error = std::mem::take(&mut self.is_error);
        self.data
            .take()
            .filter(|data| !data.trim().is_empty())
            .map(|data| Event { is_error, data })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_split_and_any_line_end_give_the_same_events() {
        let stream = "\u{feff}data: caf\u{e9}\n\n: ping\n\nid: 4\nretry: 9\ndata:a\ndata: b\n\n\
            event: error\ndata: \u{1f600}\n\ndata: last";
        let expected = [
            (false, "caf\u{e9}"),
            (false, "a\nb"),
            (true, "\u{1f600}"),
            (false, "last"),
        ];
        let expected = expected.map(|(is_error, data)| Event {
            is_error,
            data: data.to_owned(),
        });
        for line_end in ["\n", "\r\n", "\r"] {
            let bytes = stream.replace('\n', line_end).into_bytes();
            for size in 1..bytes.len() {
                let mut parser = Parser::default();
                let mut events: Vec<_> = bytes
                    .chunks(size)
                    .flat_map(|chunk| parser.push(chunk).unwrap())
                    .collect();
                events.extend(parser.finish());
                assert_eq!(events, expected, "{line_end:?} in pieces of {size}");
            }
        }
    }
}
