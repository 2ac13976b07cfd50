//! Whatever a stranger sends is refused, and never panics.

use http::HeaderValue;
use proptest::{
    prelude::{Strategy, any},
    prop_assert, prop_oneof,
    sample::{Index, select},
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Call, Peer};

fn is_always_refused<S: Strategy>(inputs: S, damage: impl Fn(Call, S::Value) -> Call) {
    let runtime = Runtime::new().unwrap();
    let peer = runtime.block_on(Peer::start());
    let call = peer.call();
    let config = Config { cases: 400, rng_seed: RngSeed::Fixed(9421), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        let fault = runtime.block_on(peer.verify(&damage(call.clone(), input))).err();
        prop_assert!(fault.is_some_and(|fault| !fault.headers().is_empty()));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn damaged_headers() {
    let names = select(&["signature", "signature-input", "signature-key", "content-digest"][..]);
    // Never just spaces or a new parameter, either of which can leave the meaning unchanged.
    let noise = "[!-:<-~é][ -:<-~é]{4,12}";
    is_always_refused((names, any::<Index>(), 0..40_usize, noise), |mut call, (name, start, removed, noise)| {
        let mut value = call.headers[name].as_bytes().to_vec();
        let start = start.index(value.len());
        value.splice(start..value.len().min(start + removed), noise.bytes());
        call.headers.insert(name, HeaderValue::from_bytes(&value).unwrap());
        call
    });
}

#[test]
fn tokens_and_keys_with_any_value_anywhere() {
    let header = ["alg", "typ", "kid"].map(|name| format!("/header/{name}"));
    let claims =
        ["iss", "sub", "iat", "exp", "ps", "cnf", "cnf/jwk", "cnf/jwk/x"].map(|name| format!("/claims/{name}"));
    let values = prop_oneof![
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "(https://|aauth:)?.{0,30}".prop_map(Value::from),
        proptest::collection::vec(any::<u8>(), 30..35).prop_map(|key| crate::jose::encode(key).into()),
        select(vec![json!(null), json!([]), json!({}), json!(true)]),
    ];
    let pointers = select([&header[..], &claims[..]].concat());
    is_always_refused((pointers, values), |call, (pointer, value)| call.with_token(&pointer, value));
}
