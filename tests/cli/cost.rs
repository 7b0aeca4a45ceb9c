use crate::support::*;

#[test]
fn an_estimate_makes_no_call_and_a_run_over_the_cap_makes_none_either() {
    let server = Server::replying(small_plan());
    let sandbox = Sandbox::small().with_server(&server);
    let estimate = &sandbox.json("rewrite memory --estimate")["estimate"];
    assert!(estimate["input_tokens"].as_u64() > Some(1000) && estimate["cost"].as_f64() > Some(0.001));
    sandbox.run("rewrite memory --max-cost 0.001").fails("over the cap");
    assert!(server.calls().is_empty());
}

#[test]
fn the_cap_bounds_the_reply_and_counts_the_repair_round() {
    let server = Server::replying("prose");
    let sandbox = Sandbox::small().with_server(&server);
    let ran = sandbox.run("rewrite memory --max-cost 0.03").fails("could pass the cap");
    assert!(ran.err.starts_with("Estimate"));
    let [call] = &server.calls()[..] else { panic!("one call is all that the cap allows") };
    assert!(call.tokens() as f64 * 4e-6 + call.body["max_tokens"].as_f64().unwrap() * 20e-6 <= 0.03);
}

#[test]
fn an_unknown_price_is_not_zero() {
    let server = Server::replying(small_plan());
    let sandbox = Sandbox::small().with_server(&server);
    assert!(sandbox.run("rewrite memory --model other --estimate").ok().out.contains("cost unknown"));
    assert!(sandbox.json("rewrite memory --model other")["usage"]["cost"].is_null());
    sandbox.run("rewrite memory --model another --max-cost 1").fails("no cost cap can hold");
    sandbox.config("[prices.other]\ninput = 0\noutput = 1000");
    assert_eq!(sandbox.json("rewrite memory --model other --no-cache")["usage"]["cost"], 0.5);
}
