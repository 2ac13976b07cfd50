//! The options that set a queue and rules, and how those are described to a person.

use std::str::FromStr;

use clap::Args;
use postern_domain::{Limit, Rule};
use serde_json::{Value, json};

use super::output::{Fields, items, record};

const QUEUE: Fields = &[
    ("Paused", "/paused"),
    ("At work", "/queue/at_work"),
    ("At most at work", "/max_concurrent"),
    ("Queued", "/queue/queued"),
    ("Awaiting approval", "/queue/awaiting_approval"),
    ("At most waiting", "/max_queued"),
    ("Longest wait (s)", "/queue_seconds"),
];

#[derive(Args)]
pub struct ControlOptions {
    /// How many tasks it is given at once, or `none`; the rest wait
    #[arg(long, value_name = "N")]
    max_concurrent: Option<LimitOrNone>,
    /// How many tasks may wait [default: 10000]
    #[arg(long, value_name = "N")]
    max_queued: Option<Limit>,
    /// How long a task may wait for its turn [default: 86400]
    #[arg(long, value_name = "SECONDS")]
    queue_seconds: Option<Limit>,
    /// Whether new tasks wait
    #[arg(long, value_name = "BOOL")]
    paused: Option<bool>,
    #[command(flatten)]
    rules: RuleOptions,
}

#[derive(Args)]
pub struct RuleOptions {
    /// A rule, such as '{except: [tenant], tasks_per_day: 100}'. Give one for each; together they replace the list
    #[arg(long = "rule", value_name = "RULE", value_parser = rule)]
    rules: Vec<Rule>,
    /// Remove all rules
    #[arg(long, conflicts_with = "rules")]
    no_rules: bool,
}

#[derive(Clone, Copy)]
struct LimitOrNone(Option<Limit>);

impl FromStr for LimitOrNone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let limit = (text != "none").then(|| text.parse::<Limit>()).transpose();
        limit.map(Self).map_err(|cause| format!("{cause}, or `none`"))
    }
}

impl ControlOptions {
    /// Adds those that were given to `fields`.
    pub fn add_to(&self, fields: &mut Value) {
        for (name, given) in [
            ("max_concurrent", self.max_concurrent.map(|LimitOrNone(limit)| json!(limit))),
            ("max_queued", self.max_queued.map(|limit| json!(limit))),
            ("queue_seconds", self.queue_seconds.map(|limit| json!(limit))),
            ("paused", self.paused.map(Value::Bool)),
        ] {
            if let Some(value) = given {
                fields[name] = value;
            }
        }
        self.rules.add_to(fields);
    }
}

impl RuleOptions {
    pub fn add_to(&self, fields: &mut Value) {
        if self.no_rules || !self.rules.is_empty() {
            fields["rules"] = json!(self.rules);
        }
    }
}

/// In YAML, of which JSON is a part.
fn rule(text: &str) -> Result<Rule, String> {
    let options = serde_saphyr::options! { with_snippet: false };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|cause| cause.render_with_formatter(&serde_saphyr::UserMessageFormatter))
}

/// Describes the controls of an agent or an endpoint. Its queue is left out if nothing could make a task wait, and none
/// does.
pub fn describe(target: &Value) -> String {
    let is_counted = |count| target["queue"][count].as_u64() > Some(0);
    let has_queue = target["paused"] == true
        || !target["max_concurrent"].is_null()
        || ["at_work", "queued", "awaiting_approval"].into_iter().any(is_counted);
    let queue = if has_queue { format!("\n\n{}", record(QUEUE, target)) } else { String::new() };
    queue + &rules(target)
}

/// Describes the holder's rules, each as `--rule` takes it.
pub fn rules(holder: &Value) -> String {
    let lines: String = items(&holder["rules"]).iter().map(|rule| format!("\n  {rule}")).collect();
    if lines.is_empty() { lines } else { format!("\n\nRules:{lines}") }
}
