//! What servers and models get wrong.

use crate::support::server::{Request, events, text_events};
use crate::support::*;

fn good(request: &Request) -> Response {
    Response::message(request, small_plan())
}

/// The first call meets `fault`, and the second succeeds.
#[track_caller]
fn recovers_from(fault: fn(&Request) -> Response) -> (Ran, Server) {
    let server = Server::new(move |request| if request.number == 0 { fault(request) } else { good(request) });
    let sandbox = Sandbox::small().with_server(&server);
    sandbox.config("idle_timeout = 2");
    let ran = sandbox.run("rewrite memory --out out --format json").ok();
    assert!(server.calls().len() == 2 && !sandbox.has("out/deploy_checklist.md"));
    (ran, server)
}

#[track_caller]
fn ends_with(
    fault: impl Fn(&Request) -> Response + Send + Sync + 'static,
    calls: usize,
    message: &str,
) -> (Ran, Sandbox) {
    let server = Server::new(fault);
    let sandbox = Sandbox::small().with_server(&server);
    let ran = sandbox.run("rewrite memory --out out").fails(message);
    assert_eq!(server.calls().len(), calls);
    assert_eq!(std::fs::read_dir(&sandbox.root).unwrap().count(), 2, "only home and memory are there");
    (ran, sandbox)
}

fn stopping(reason: &'static str) -> impl Fn(&Request) -> Response {
    move |request| Response::Raw(events(&text_events(request, "{\"operations\":[]}", reason)))
}

#[test]
fn a_401_names_the_variable_and_not_the_key() {
    let (ran, _) = ends_with(
        |_| Response::error(401, "", "authentication_error", "bad key test-key-of-the-sandbox"),
        1,
        "Check ANTHROPIC_API_KEY",
    );
    assert!(!ran.err.contains("test-key"));
}

#[test]
fn a_429_is_retried_after_the_wait_that_it_names() {
    assert!(
        recovers_from(|_| Response::error(429, "retry-after: 1\r\n", "rate_limit_error", "slow down"))
            .0
            .err
            .contains("again in 1.0 s")
    );
    ends_with(|_| Response::error(429, "retry-after: 3600\r\n", "rate_limit_error", "slow down"), 1, "wait 3600 s");
    ends_with(|_| Response::error(429, "", "enforced_spend_limit_reached", "no"), 1, "spend limit");
}

#[test]
fn a_529_is_retried_but_not_for_ever() {
    recovers_from(|_| Response::error(529, "", "overloaded_error", "Overloaded"));
    ends_with(|_| Response::error(529, "retry-after-ms: 1\r\n", "overloaded_error", "Overloaded"), 5, "gave up");
    ends_with(|_| Response::error(500, "x-should-retry: false\r\n", "api_error", "broken"), 1, "broken");
}

#[test]
fn an_error_in_mid_stream_is_retried() {
    recovers_from(|request| {
        Response::Raw(events(
            &[&text_events(request, "{", "")[..4], &[json!({"type": "error", "error": {"type": "overloaded_error"}})]]
                .concat(),
        ))
    });
}

#[test]
fn a_cut_stream_is_retried_and_paid_for() {
    let (ran, _) = recovers_from(|request| Response::Raw(events(&text_events(request, "{}", "end_turn")[..6])));
    assert_eq!(ran.json()["usage"]["calls"], 2);
}

#[test]
fn a_stall_is_retried() {
    assert!(
        recovers_from(|request| Response::Stall(events(&text_events(request, "{", "")[..4])))
            .0
            .err
            .contains("sent nothing")
    );
}

#[test]
fn a_stream_of_nothing_but_pings_is_given_up() {
    let server = Server::new(|request| if request.number == 0 { Response::Pings } else { good(request) });
    let sandbox = Sandbox::small().with_server(&server);
    sandbox.config("idle_timeout = 1");
    assert!(sandbox.run("rewrite memory").ok().err.contains("signs of life but no reply for 8 s"));
}

#[test]
fn a_redirect_is_not_followed() {
    let other = Server::replying("{}");
    let location = format!("location: {}/v1/messages\r\n", other.url);
    ends_with(move |_| Response::status(307, &location, ""), 1, "redirect");
    assert!(other.calls().is_empty());
}

#[test]
fn an_endless_reply_is_stopped() {
    ends_with(|_| Response::Endless, 1, "64 MiB");
}

#[test]
fn each_early_stop_has_its_own_message() {
    ends_with(stopping("refusal"), 1, "refused");
    ends_with(stopping("model_context_window_exceeded"), 1, "context window");
    ends_with(stopping("schema_enforcement_failed"), 1, "schema");
}

#[test]
fn field_case_16_a_cut_reply_or_prose_writes_nothing() {
    ends_with(stopping("max_tokens"), 1, "token limit");
    let (ran, _sandbox) = ends_with(|request| Response::message(request, "I merged them all."), 2, "repair round");
    let kept = ran.err.split("The raw reply is in ").nth(1).unwrap().split(". ").next().unwrap();
    assert_eq!(std::fs::read_to_string(kept).unwrap(), "I merged them all.");
}

#[test]
fn a_bad_reply_gets_one_repair_round_that_quotes_the_problem() {
    let (_, server) = recovers_from(|request| Response::message(request, "{\"operations\": 3}"));
    assert!(server.calls()[1].user().contains("`operations`"));
}

#[test]
fn a_fenced_reply_with_characters_split_across_chunks_is_whole() {
    let server = Server::new(|request| {
        Response::Trickle(events(&text_events(request, &format!("```json\n{}\n```", small_plan()), "end_turn")))
    });
    let sandbox = Sandbox::small().with_server(&server);
    sandbox.rewrite("");
    assert!(sandbox.read("out/deploy_steps.md").contains("## 배포 checklist 😀"));
}
