//! Matching, order and pages, with made-up vectors.

use std::sync::Arc;

use postern_domain::Agent;

use super::{agent, asking, follow, index_of, names};
use crate::{Index, Query, Vector};

fn find(index: &Index, query: &Query) -> Vec<String> {
    names(&index.search(query, None, |_| true).unwrap())
}

fn office() -> Vec<Arc<Agent>> {
    vec![
        agent("PRODUCT_COMPARISON_ADVISOR", "Sets items side by side", &[]),
        agent("billing", "Reconciles payments", &["invoice-matching"]),
        agent("canteen", "Knows the café menu; not invoices", &["lunch"]),
        agent("it", "Fixes laptops", &[]),
    ]
}

/// As similar to `towards(1.0)` as `cosine` says.
fn towards(cosine: f32) -> Vector {
    let mut values = [0.0; 384];
    (values[0], values[1]) = (cosine, (1.0 - cosine * cosine).sqrt());
    Vector::new(&values).unwrap()
}

fn give_vectors(index: &mut Index, cosine: impl Fn(&str) -> f32) {
    for (agent, summary) in index.lacking_vectors().collect::<Vec<_>>() {
        index.set_vector(agent, &summary.digest(), towards(cosine(&summary.0[0])));
    }
}

#[test]
fn words_match_by_stem_and_prefix_in_any_case_or_accent() {
    let index = index_of(&office());
    let advisor = &["product_comparison_advisor"][..];
    let cases = [
        ("product", advisor),
        ("prod", advisor),
        ("Products", advisor),
        ("reconciling", &["billing"]),
        ("matchin", &["billing"]),
        ("CAFE", &["canteen"]),
        ("cafe\u{301}", &["canteen"]),
        ("where is the lúnch", &["canteen"]),
        ("IT", &["it"]),
        ("duct", &[]),
        ("?!\0", &[]),
    ];
    for (text, expected) in cases {
        assert_eq!(find(&index, &asking(text)), expected, "{text}");
    }
    assert_eq!(find(&index, &asking(" ")).len(), 4);
}

#[test]
fn a_field_narrows_to_agents_with_all_of_its_words_there() {
    let index = index_of(&office());
    let cases = [
        (r#"{"skills": "invoice"}"#, &["billing"][..]),
        (r#"{"description": "invoice"}"#, &["canteen"]),
        (r#"{"name": "invoice"}"#, &[]),
        (r#"{"description": "menu payments"}"#, &[]),
        (r#"{"query": "invoice", "name": "cant", "skills": null}"#, &["canteen"]),
        (r#"{"name": "*"}"#, &[]),
    ];
    for (body, expected) in cases {
        assert_eq!(find(&index, &Query::from_json(body.as_bytes()).unwrap()), expected, "{body}");
    }
}

#[test]
fn a_word_in_camel_case_is_found_whole_and_by_its_parts() {
    let index = index_of(&[
        agent("ledger", "", &["reconcileVendorInvoices", "parseHTTPLogs"]),
        agent("price-check", "Reads PDFs for B2B sales", &[]),
        agent("repos", "Knows GitHub", &[]),
        agent("mirror", "Copies from github", &[]),
    ]);
    let cases = [
        (r#"{"query": "vendor"}"#, &["ledger"][..]),
        (r#"{"query": "http"}"#, &["ledger"]),
        (r#"{"query": "log"}"#, &["ledger"]),
        (r#"{"query": "PriceCheck"}"#, &["price-check"]),
        (r#"{"query": "fs"}"#, &[]),
        (r#"{"name": "priceCheck"}"#, &["price-check"]),
        (r#"{"name": "priceList"}"#, &[]),
        (r#"{"skills": "invoice vendor"}"#, &["ledger"]),
        (r#"{"description": "github"}"#, &["mirror", "repos"]),
        (r#"{"description": "GitHub"}"#, &["mirror", "repos"]),
    ];
    for (body, expected) in cases {
        assert_eq!(find(&index, &Query::from_json(body.as_bytes()).unwrap()), expected, "{body}");
    }
    let (_, summary) = index.lacking_vectors().next().unwrap();
    assert_eq!(summary.0, ["ledger", "reconcile Vendor Invoices. parse HTTP Logs"]);
}

#[test]
fn an_exact_name_comes_first() {
    let rival = agent("a-tax-desk", "Tax desk, tax desk", &["tax desk"]);
    let mut index = index_of(&[rival, agent("tax-desk", "", &[]), agent("tax_desk", "", &[])]);
    give_vectors(&mut index, |summary| if summary.starts_with("a ") { 1.0 } else { 0.0 });
    let search = |text| names(&index.search(&asking(text), Some(&towards(1.0)), |_| true).unwrap());
    assert_eq!(search("@TAX_DESK"), ["tax_desk", "tax-desk", "a-tax-desk"]);
    assert_eq!(search("Tax desk"), ["tax-desk", "tax_desk", "a-tax-desk"]);
}

#[test]
fn hits_by_meaning_have_a_floor_and_a_cap_that_hidden_agents_do_not_use_up() {
    let group = |name: &'static str, count| (0..count).map(move |number| agent(&format!("{name}{number}"), "", &[]));
    let mut index = index_of(&group("hidden", 12).chain(group("near", 12)).chain(group("far", 3)).collect::<Vec<_>>());
    give_vectors(&mut index, |summary| match &summary[..3] {
        "hid" => 0.9,
        "nea" => 0.6,
        _ => 0.1,
    });
    let search = |visible: fn(&Agent) -> bool| index.search(&asking("other"), Some(&towards(1.0)), visible).unwrap();
    let page = search(|agent| !agent.name.as_str().starts_with("hidden"));
    assert_eq!(page.total_count, 10);
    assert!(names(&page).iter().all(|name| name.starts_with("near")));
    assert_eq!(search(|agent| agent.name.as_str().starts_with("far")).total_count, 0);
}

#[test]
fn a_near_miss_shows_only_in_the_first_places_and_beside_a_true_hit() {
    let mut agents = ["near1", "near2", "near3", "near4", "remote"].map(|name| agent(name, "", &[])).to_vec();
    agents.push(agent("rooms", "Books rooms on any floor", &[]));
    let mut index = index_of(&agents);
    give_vectors(&mut index, |summary| match &summary[..4] {
        "near" => 0.18,
        "remo" => 0.14,
        _ => 0.0,
    });
    let search =
        |text, visible: fn(&Agent) -> bool| names(&index.search(&asking(text), Some(&towards(1.0)), visible).unwrap());
    assert_eq!(search("a leak on the floor", |_| true), ["near1", "near2", "near3", "rooms"]);
    assert_eq!(search("a leak on the floor", |agent| !agent.name.as_str().starts_with("near")), ["rooms"]);
    assert_eq!(search("a leak on the floor", |agent| agent.name.as_str() != "rooms"), [""; 0]);
    assert_eq!(search("a leak", |_| true), [""; 0]);
}

#[test]
fn a_changed_card_loses_its_words_and_its_vector() {
    let before = agent("desk", "Reconciles payments", &[]);
    let mut index = index_of(std::slice::from_ref(&before));
    let (id, old) = index.lacking_vectors().next().unwrap();
    give_vectors(&mut index, |_| 1.0);

    follow(&mut index, &[Arc::new(Agent { exposed: false, ..(*before).clone() })]);
    assert_eq!(index.lacking_vectors().count(), 0);

    follow(&mut index, &[Arc::new(Agent { id, ..(*agent("desk", "Books flights", &[])).clone() })]);
    index.set_vector(id, &old.digest(), towards(1.0));
    assert_eq!(index.lacking_vectors().count(), 1);
    assert_eq!((find(&index, &asking("recon")).len(), find(&index, &asking("flight")).len()), (0, 1));
}

#[test]
fn pages_skip_and_repeat_nobody_while_agents_come_and_go() {
    for text in ["", "report"] {
        let mut agents: Vec<_> = (0..9).map(|n| agent(&format!("m{n}"), &"reports ".repeat(1 + n % 3), &[])).collect();
        let mut index = index_of(&agents);
        let (expected, mut seen) = (find(&index, &asking(text)), Vec::new());
        let mut query = Query { page_size: Some(2), ..asking(text) };
        loop {
            let page = index.search(&query, None, |_| true).unwrap();
            seen.extend(names(&page));
            let Some(token) = page.next_page_token else { break };
            query.page_token = Some(token);
            agents.retain(|agent| agent.id != page.agents[0].id);
            agents.push(agent(&format!("a{}", seen.len()), "Something else", &[]));
            follow(&mut index, &agents);
        }
        assert_eq!(seen, expected);
    }
}

#[test]
fn a_page_token_works_only_whole_and_for_its_own_search() {
    let index = index_of(&office());
    let page =
        |text, page_token| index.search(&Query { page_size: Some(1), page_token, ..asking(text) }, None, |_| true);
    let token = page("", None).unwrap().next_page_token.unwrap();
    assert_eq!(names(&page("", Some(token.clone())).unwrap()), ["canteen"]);
    for (text, token) in [("lunch", &token[..]), ("", &token[1..]), ("", "nonsense")] {
        assert!(page(text, Some(token.into())).unwrap_err().to_string().contains("page_token"));
    }
}
