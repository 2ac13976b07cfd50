//! From the rules of a tenant and of an agent to what holds for one caller. Every rule that matches applies.

use postern_domain::{AllowEntry, AllowList, CallerLimits, CheckName, Email, Limit, Output, Principal, Rule};

/// Whom the rules are applied to.
#[derive(Clone, Copy, Debug)]
pub struct RuleSubject<'a> {
    pub caller: &'a Principal,
    /// Of the agent that is called. An endpoint has none.
    pub owner: Option<&'a Email>,
}

/// What all the matching rules come to for one caller.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ruling {
    /// Counted over the caller's tasks at this agent or endpoint.
    pub at_target: CallerLimits,
    /// Counted over all the caller's tasks in the tenant.
    pub in_tenant: CallerLimits,
    pub needs_approval: bool,
    pub answers_only: bool,
    /// The tenant's first, and none twice.
    pub checks: Vec<CheckName>,
}

pub fn decide(of_tenant: &[Rule], of_target: &[Rule], subject: RuleSubject) -> Ruling {
    let mut ruling = Ruling::default();
    for (rules, allowance) in [(of_tenant, &mut ruling.in_tenant), (of_target, &mut ruling.at_target)] {
        for rule in rules.iter().filter(|rule| subject.falls_under(rule)) {
            tighten(&mut allowance.max_concurrent, rule.max_concurrent);
            tighten(&mut allowance.tasks_per_day, rule.tasks_per_day);
            tighten(&mut allowance.tasks_per_month, rule.tasks_per_month);
            ruling.needs_approval |= rule.approval;
            ruling.answers_only |= rule.output == Some(Output::Answers);
            let check = rule.check.clone().filter(|name| !ruling.checks.contains(name));
            ruling.checks.extend(check);
        }
    }
    ruling
}

impl Ruling {
    /// Whether the caller's tasks must be counted.
    pub fn has_limits(&self) -> bool {
        [self.at_target, self.in_tenant] != [CallerLimits::default(); 2]
    }
}

impl RuleSubject<'_> {
    fn falls_under(self, rule: &Rule) -> bool {
        rule.callers.as_ref().is_none_or(|callers| self.is_on(callers)) && !self.is_on(&rule.except)
    }

    fn is_on(self, list: &AllowList) -> bool {
        list.entries().iter().any(|entry| match (entry, self.caller) {
            (AllowEntry::Owner, Principal::Person { email, .. }) => self.owner == Some(email),
            (entry, caller) => entry.admits(caller),
        })
    }
}

fn tighten(limit: &mut Option<Limit>, other: Option<Limit>) {
    *limit = limit.iter().copied().chain(other).min();
}

#[cfg(test)]
mod tests {
    use postern_domain::{AgentId, Limit, PersonId, Principal, Role, Rule};
    use serde_json::{Value, json};

    use super::{RuleSubject, Ruling, decide};

    const CALLERS: [&str; 5] = ["owner", "member", "guest", "agent", "user-as-owner"];

    fn ruling(of_tenant: &Value, of_target: &Value, name: &str) -> Ruling {
        let email = |local: &str| format!("{local}@acme.test").parse().unwrap();
        let person =
            |role| Principal::Person { id: PersonId::generate(), email: email(name), role, groups: Default::default() };
        let caller = match name {
            "owner" | "member" => person(Role::Member),
            "guest" => person(Role::Guest),
            "agent" => Principal::Agent { id: AgentId::generate(), name: "buyer".parse().unwrap() },
            _ => Principal::EndUser(postern_domain::EndUser::from(email("owner"))),
        };
        let rules = |rules: &Value| serde_json::from_value::<Vec<Rule>>(rules.clone()).unwrap();
        decide(&rules(of_tenant), &rules(of_target), RuleSubject { caller: &caller, owner: Some(&email("owner")) })
    }

    #[test]
    fn a_rule_is_for_its_callers_less_its_exceptions() {
        for (mut rule, expected) in [
            (json!({}), &CALLERS[..]),
            (json!({"callers": ["tenant"]}), &["owner", "member", "agent"]),
            (json!({"except": ["tenant"]}), &["guest", "user-as-owner"]),
            (json!({"except": ["owner"]}), &CALLERS[1..]),
            (json!({"callers": ["*@acme.test"], "except": ["owner", "guest@acme.test"]}), &["member", "user-as-owner"]),
            (json!({"callers": ["@buyer"]}), &["agent"]),
        ] {
            rule["approval"] = json!(true);
            let held = CALLERS.into_iter().filter(|name| ruling(&json!([]), &json!([rule]), name).needs_approval);
            assert_eq!(Vec::from_iter(held), expected, "{rule}");
        }
    }

    #[test]
    fn the_tightest_limit_holds_and_a_tenants_is_kept_apart() {
        let of_target =
            json!([{"tasks_per_day": 9}, {"callers": ["@buyer"], "tasks_per_day": 3}, {"tasks_per_day": 5}]);
        let of_tenant = json!([{"tasks_per_day": 7, "output": "answers"}]);
        for (name, at_target) in [("agent", 3), ("member", 5)] {
            let ruling = ruling(&of_tenant, &of_target, name);
            let limits = [ruling.at_target, ruling.in_tenant].map(|allowance| allowance.tasks_per_day.map(Limit::get));
            assert_eq!((limits, ruling.answers_only), ([Some(at_target), Some(7)], true));
        }
    }
}
