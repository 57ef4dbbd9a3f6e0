//! Servers' metadata: recorded from llama.cpp, Ollama and vLLM, and written from the source of
//! SGLang and the documentation of LM Studio.

use crate::building::kit::PIPELINE;
use crate::support::Lab;
use crate::support::server::{Piece, Request, Response};
use serde_json::json;
use std::sync::atomic::{AtomicBool, Ordering};

/// The key of the text that every reply gives as its `system_fingerprint`.
const FINGERPRINT: &str = "fingerprint";

/// Answers by path. A path that starts with `loaded ` answers so from the first chat request on.
#[derive(Clone)]
pub struct StandIn {
    pub model: &'static str,
    answers: Vec<(&'static str, String)>,
}

macro_rules! recorded {
    ($file:literal) => {
        include_str!(concat!("../wire/", $file, ".json")).to_owned()
    };
}

impl StandIn {
    pub fn llama_cpp() -> Self {
        let answers = vec![
            ("/v1/models", recorded!("llama.cpp/models")),
            ("/props", recorded!("llama.cpp/props")),
        ];
        Self {
            model: "smol",
            answers,
        }
    }

    pub fn router() -> Self {
        let loaded = recorded!("llama.cpp/router-models");
        let unloaded = loaded
            .replace("\"loaded\"", "\"unloaded\"")
            .replace("\"meta\"", "\"absent\"")
            .replace("56861", "0");
        let answers = vec![
            ("/v1/models", unloaded),
            ("/props", recorded!("llama.cpp/router-props")),
            ("loaded /v1/models", loaded),
            (
                "loaded /props?model=smol&autoload=false",
                recorded!("llama.cpp/props"),
            ),
        ];
        Self {
            model: "smol",
            answers,
        }
    }

    pub fn ollama() -> Self {
        let answers = vec![
            ("/v1/models", recorded!("ollama/models")),
            ("/api/tags", recorded!("ollama/api-tags")),
            ("/api/version", recorded!("ollama/api-version")),
            ("/api/show", recorded!("ollama/api-show")),
            ("/api/ps", json!({"models": []}).to_string()),
            ("loaded /api/ps", recorded!("ollama/api-ps")),
        ];
        Self {
            model: "smol1k",
            answers,
        }
    }

    pub fn vllm() -> Self {
        let prompt = "Today Date: 31 Dec 2026\n<|user|>";
        let answers = vec![
            ("/v1/models", recorded!("vllm/models")),
            ("/version", recorded!("vllm/version")),
            ("/tokenize", recorded!("vllm/tokenize")),
            ("/detokenize", json!({"prompt": prompt}).to_string()),
            (FINGERPRINT, "vllm-0.32.0-2b682fa4".to_owned()),
        ];
        Self {
            model: "smol",
            answers,
        }
    }

    pub fn sglang() -> Self {
        let entry =
            json!({"id": "smol", "owned_by": "sglang", "root": "smol", "max_model_len": 1024});
        let server = json!({
            "version": "1.0.1",
            "model_path": "/srv/smol",
            "quantization": null,
            "chat_template": "/srv/tools.jinja",
            "random_seed": 4711,
            "port": 30000,
            "api_key": "hunter2",
        });
        let model = json!({"model_path": "/srv/smol", "weight_version": "default"});
        let answers = vec![
            ("/v1/models", json!({"data": [entry]}).to_string()),
            ("/server_info", server.to_string()),
            ("/get_model_info", model.to_string()),
        ];
        Self {
            model: "smol",
            answers,
        }
    }

    pub fn lm_studio() -> Self {
        let list = |instances| {
            let model = json!({
                "key": "smol",
                "quantization": {"name": "Q4_K_M"},
                "size_bytes": 270590880,
                "max_context_length": 8192,
                "loaded_instances": instances,
            });
            json!({"models": [model]}).to_string()
        };
        let instance = json!({"id": "smol", "config": {"context_length": 1024}});
        let unknown = json!({"error": "Unexpected endpoint or method."});
        let answers = vec![
            ("/v1/models", json!({"data": [{"id": "smol"}]}).to_string()),
            ("/props", unknown.to_string()),
            ("/api/v1/models", list(json!([]))),
            ("loaded /api/v1/models", list(json!([instance]))),
        ];
        Self {
            model: "smol",
            answers,
        }
    }

    /// The same server, with other words in its answers.
    pub fn with(&self, old: &str, new: &str) -> Self {
        assert!(
            self.answers.iter().any(|(_, text)| text.contains(old)),
            "{old}"
        );
        let mut changed = self.clone();
        for (_, text) in &mut changed.answers {
            *text = text.replace(old, new);
        }
        changed
    }

    fn answer_at(&self, path: &str) -> Option<&str> {
        let found = self.answers.iter().find(|(known, _)| *known == path);
        found.map(|(_, text)| text.as_str())
    }

    fn reply(&self, request: &Request) -> Response {
        let named = format!(
            "\"model\":\"{}\",\"system_fingerprint\":\"{}\"",
            self.model,
            self.answer_at(FINGERPRINT).unwrap_or_default()
        );
        let mut response = Response::usual(request);
        if let [Piece::Bytes(bytes)] = &mut response.pieces[..] {
            let text = String::from_utf8_lossy(bytes).replace("\"model\":\"stand-in\"", &named);
            *bytes = text.into_bytes();
        }
        response
    }

    pub fn respond(&self, request: &Request, is_loaded: bool) -> Option<Response> {
        if is_chat(request) {
            return Some(self.reply(request));
        }
        let while_loaded = self.answer_at(&format!("loaded {}", request.path));
        let text = while_loaded
            .filter(|_| is_loaded)
            .or(self.answer_at(&request.path))?;
        Some(Response::bytes(200, "application/json", text))
    }

    /// It starts with no model loaded.
    pub fn start_in(&self, lab: &Lab) {
        let stand_in = self.clone();
        let is_loaded = AtomicBool::new(false);
        lab.server.intercept(move |request| {
            let was_loaded = is_loaded.fetch_or(is_chat(request), Ordering::SeqCst);
            stand_in.respond(request, was_loaded)
        });
    }

    pub fn lab(&self) -> Lab {
        let lab = Lab::new();
        lab.edit(PIPELINE, "stand-in", self.model);
        self.start_in(&lab);
        lab
    }
}

fn is_chat(request: &Request) -> bool {
    request.path.ends_with("/chat/completions")
}

pub fn chats(lab: &Lab) -> usize {
    let requests = lab.server.requests();
    requests.iter().filter(|request| is_chat(request)).count()
}
