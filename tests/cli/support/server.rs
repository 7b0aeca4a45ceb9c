//! A scripted HTTP server on loopback. It writes raw bytes, so that it can stall, cut a stream or split a character.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub head: String,
    pub body: Value,
    /// How many calls came before it.
    pub number: usize,
}

impl Request {
    pub fn system(&self) -> &str {
        [&self.body["system"], &self.body["system"][0]["text"], &self.body["messages"][0]["content"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap()
    }

    pub fn user(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }

    pub fn tokens(&self) -> usize {
        self.body.to_string().len() / 4
    }
}

pub enum Response {
    Raw(String),
    /// Written three bytes at a time.
    Trickle(String),
    Stall(String),
    Endless,
    /// Pings and comments until the client leaves.
    Pings,
}

const STREAM: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n";

pub fn events(events: &[Value]) -> String {
    let event = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or("message"));
    STREAM.to_owned() + &events.iter().map(event).collect::<String>()
}

/// A Messages stream with one block.
pub fn message_events(request: &Request, block: Value, delta: Value, stop: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": request.tokens(), "output_tokens": 1});
    vec![
        json!({"type": "message_start", "message": {"id": format!("msg_{}", request.number), "type": "message", "role": "assistant", "model": request.body["model"], "content": [], "usage": usage}}),
        json!({"type": "ping"}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 500}}),
        json!({"type": "message_stop"}),
    ]
}

pub fn text_events(request: &Request, text: &str, stop: &str) -> Vec<Value> {
    message_events(request, json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), stop)
}

impl Response {
    pub fn message(request: &Request, text: impl ToString) -> Self {
        Self::Raw(events(&text_events(request, &text.to_string(), "end_turn")))
    }

    pub fn tool_call(request: &Request, name: &str, input: &Value) -> Self {
        let block = json!({"type": "tool_use", "id": format!("toolu_{}", request.number), "name": name, "input": {}});
        Self::Raw(events(&message_events(
            request,
            block,
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        )))
    }

    pub fn chat(text: impl ToString, prompt_tokens: usize, finish: &str) -> Self {
        let chunks = [
            json!({"choices": [{"delta": {"role": "assistant", "content": null}}]}),
            json!({"choices": [{"delta": {"content": text.to_string()}, "finish_reason": finish}]}),
            json!({"choices": [], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 50}}),
        ];
        Self::Raw(events(&chunks) + "data: [DONE]\n\n")
    }

    pub fn status(code: u16, headers: &str, body: impl ToString) -> Self {
        let body = body.to_string();
        Self::Raw(format!(
            "HTTP/1.1 {code} X\r\n{headers}content-type: application/json\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
            body.len()
        ))
    }

    pub fn error(code: u16, headers: &str, kind: &str, message: &str) -> Self {
        Self::status(code, headers, json!({"type": "error", "error": {"type": kind, "message": message}}))
    }
}

pub struct Server {
    pub url: String,
    calls: Arc<Mutex<Vec<Request>>>,
}

fn is_call(path: &str) -> bool {
    ["/messages", "/chat/completions", "/api/chat"].iter().any(|end| path.split('?').next().unwrap().ends_with(end))
}

impl Server {
    /// `answer` gets the model calls. Every other request gets what `facts` has under its path, else all of
    /// `facts`, or 404 if that is null.
    pub fn with_facts(facts: Value, answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), calls: Arc::default() };
        let shared = Arc::new((server.calls.clone(), facts, answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || {
                    let (calls, facts, answer) = &*shared;
                    let mut request = read(&stream)?;
                    if !is_call(&request.path) {
                        let facts = facts.get(&request.path).unwrap_or(facts);
                        return write(stream, Response::status(if facts.is_null() { 404 } else { 200 }, "", facts));
                    }
                    let mut calls = calls.lock().unwrap();
                    request.number = calls.len();
                    calls.push(request.clone());
                    drop(calls);
                    write(stream, answer(&request))
                });
            }
        });
        server
    }

    pub fn new(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::with_facts(Value::Null, answer)
    }

    pub fn replying(text: impl ToString) -> Self {
        let text = text.to_string();
        Self::new(move |request| Response::message(request, &text))
    }

    pub fn calls(&self) -> Vec<Request> {
        self.calls.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> Option<Request> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|length| *length > 0)?;
    }
    let length =
        head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
    let mut body = vec![0; length];
    reader.read_exact(&mut body).ok()?;
    Some(Request {
        path: head.split(' ').nth(1)?.into(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
        head,
        number: 0,
    })
}

fn write(mut stream: TcpStream, response: Response) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    match response {
        Response::Raw(text) => stream.write_all(text.as_bytes()).ok(),
        Response::Trickle(text) => text
            .as_bytes()
            .chunks(3)
            .try_for_each(|bytes| stream.write_all(bytes).map(|()| std::thread::sleep(Duration::from_micros(300))))
            .ok(),
        Response::Stall(text) => stream.write_all(text.as_bytes()).and_then(|()| stream.read(&mut [0])).map(drop).ok(),
        Response::Pings => {
            stream.write_all(STREAM.as_bytes()).ok()?;
            loop {
                stream.write_all(b": waiting\n\nevent: ping\ndata: {\"type\": \"ping\"}\n\n").ok()?;
                std::thread::sleep(Duration::from_millis(50));
            }
        }
        Response::Endless => {
            let delta = format!(
                "data: {}\n\n",
                json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "x".repeat(1 << 20)}})
            );
            [STREAM]
                .into_iter()
                .chain(std::iter::repeat_n(delta.as_str(), 200))
                .try_for_each(|text| stream.write_all(text.as_bytes()))
                .ok()
        }
    }
}
