//! A chat server on loopback whose model does as the prompt says.
//!
//! Each line of a prompt is one turn: `bash COMMAND`, `write PATH CONTENT`, `read PATH` or `say TEXT`.
//! Other lines are passed over, and after the last the model calls `done`.

use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone)]
pub struct Request {
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Json,
}

impl Request {
    pub fn prompt(&self) -> &str {
        self.body["messages"][0]["content"]
            .as_str()
            .unwrap_or_default()
    }

    pub fn messages(&self) -> &[Json] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// How many replies came before this one.
    pub fn turn(&self) -> usize {
        self.messages()
            .iter()
            .filter(|message| message["role"] == "assistant")
            .count()
    }

    pub fn is_probe(&self) -> bool {
        self.prompt().starts_with("What colour is the sky") || self.prompt().contains("\"banana\"")
    }

    pub fn is_task(&self) -> bool {
        self.path.ends_with("/chat/completions") && !self.is_probe()
    }
}

/// One step of writing a response. The connection closes after the last.
#[derive(Clone)]
pub enum Piece {
    Bytes(Vec<u8>),
    Pause(Duration),
    /// Again and again, until the client goes away.
    ForEver(Vec<u8>),
}

#[derive(Clone)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub pieces: Vec<Piece>,
}

pub fn chunk(delta: Json, finish_reason: Option<&str>) -> Json {
    json!({"model": "stand-in", "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
}

impl Response {
    pub fn bytes(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let headers = vec![("content-type".to_owned(), content_type.to_owned())];
        Self {
            status,
            headers,
            pieces: vec![Piece::Bytes(body.into())],
        }
    }

    pub fn json(status: u16, body: Json) -> Self {
        Self::bytes(status, "application/json", body.to_string())
    }

    /// An event for each chunk, and then `[DONE]`.
    pub fn stream(chunks: &[Json]) -> Self {
        let events: String = chunks
            .iter()
            .map(|chunk| format!("data: {chunk}\n\n"))
            .collect();
        Self::bytes(200, "text/event-stream", events + "data: [DONE]\n\n")
    }

    /// A whole reply of ten tokens.
    fn reply(request: &Request, delta: Json, finish_reason: &str) -> Self {
        let usage = json!({"prompt_tokens": request.body["messages"].to_string().len() / 2, "completion_tokens": 10});
        Self::stream(&[
            chunk(delta, None),
            chunk(json!({}), Some(finish_reason)),
            json!({"choices": [], "usage": usage}),
        ])
    }

    pub fn text(request: &Request, text: &str) -> Self {
        Self::reply(request, json!({"content": text}), "stop")
    }

    pub fn call(request: &Request, name: &str, arguments: Json) -> Self {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let call = json!({"index": 0, "id": format!("call{}", request.turn()), "type": "function", "function": function});
        Self::reply(request, json!({"tool_calls": [call]}), "tool_calls")
    }

    pub fn after(mut self, pause: Duration) -> Self {
        self.pieces.insert(0, Piece::Pause(pause));
        self
    }

    /// What the server answers unless a test steps in.
    pub fn usual(request: &Request) -> Self {
        if request.path == "/v1/models" {
            return Self::json(200, json!({"data": [{"id": "stand-in"}]}));
        }
        if request.is_probe() {
            return if request.body["tools"].is_array() && request.turn() == 0 {
                Self::call(
                    request,
                    "write_file",
                    json!({"path": "out.txt", "content": "banana"}),
                )
            } else {
                Self::text(request, "Blue.")
            };
        }
        if !request.is_task() {
            return Self::json(404, json!({"error": "no such path"}));
        }
        let steps = request
            .prompt()
            .lines()
            .filter_map(|line| line.split_once(' '));
        match steps
            .filter(|(verb, _)| ["bash", "write", "read", "say"].contains(verb))
            .nth(request.turn())
        {
            Some(("bash", command)) => Self::call(request, "bash", json!({"command": command})),
            Some(("read", path)) => Self::call(request, "read_file", json!({"path": path})),
            Some(("write", rest)) => {
                let (path, content) = rest.split_once(' ').unwrap_or((rest, ""));
                Self::call(
                    request,
                    "write_file",
                    json!({"path": path, "content": content}),
                )
            }
            Some((_, text)) => Self::text(request, text),
            None => Self::call(request, "done", json!({"summary": "finished"})),
        }
    }
}

type Interceptor = Arc<dyn Fn(&Request) -> Option<Response> + Send + Sync>;

#[derive(Clone)]
pub struct Server {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
    interceptor: Arc<Mutex<Interceptor>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let interceptor: Interceptor = Arc::new(|_| None);
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
            interceptor: Arc::new(interceptor.into()),
        };
        let accepting = server.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = accepting.clone();
                std::thread::spawn(move || server.answer(stream));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }

    /// Replaces any earlier interceptor. Where it gives nothing, the usual response is sent.
    pub fn intercept(
        &self,
        interceptor: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
    ) {
        *self.interceptor.lock() = Arc::new(interceptor);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }

    /// Without those for a model server's facts, which even a build with nothing to do sends.
    pub fn requests_for_work(&self) -> Vec<Request> {
        let facts = [
            "/v1/models",
            "/props",
            "/api/tags",
            "/api/version",
            "/api/ps",
            "/api/v0/models",
            "/api/v1/models",
        ];
        let mut requests = self.requests();
        requests.retain(|request| !facts.contains(&request.path.as_str()));
        requests
    }

    pub fn task_requests(&self) -> Vec<Request> {
        self.requests
            .lock()
            .iter()
            .filter(|request| request.is_task())
            .cloned()
            .collect()
    }

    fn answer(&self, mut stream: TcpStream) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let request = read_request(&stream)?;
        self.requests.lock().push(request.clone());
        let interceptor = self.interceptor.lock().clone();
        let response = interceptor(&request).unwrap_or_else(|| Response::usual(&request));
        let headers: String = response
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        stream
            .write_all(
                format!(
                    "HTTP/1.1 {} Status\r\n{headers}connection: close\r\n\r\n",
                    response.status
                )
                .as_bytes(),
            )
            .ok()?;
        for piece in response.pieces {
            match piece {
                Piece::Bytes(bytes) => stream.write_all(&bytes).ok()?,
                Piece::Pause(pause) => std::thread::sleep(pause),
                Piece::ForEver(bytes) => while stream.write_all(&bytes).is_ok() {},
            }
        }
        Some(())
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let path = head.first()?.split(' ').nth(1)?.to_owned();
    let fields = head.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> = fields
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(Ok(0), |length| length.parse())
            .ok()?
    ];
    reader.read_exact(&mut body).ok()?;
    Some(Request {
        path,
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}
