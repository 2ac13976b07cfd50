//! Rules: what holds for some of an agent's callers, or a tenant's. A rule grants nothing.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::{AllowEntry, AllowList, CheckName, InvalidValue, Limit};

/// Every send walks them.
const MAX_RULES: usize = 50;

/// Limits and conditions for some of the callers of an agent or a tenant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a rule, such as {\"tasks_per_day\": 100}")]
pub struct Rule {
    /// Whom it is for. `None` is everyone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callers: Option<AllowList>,
    /// Whom it is not for.
    #[serde(skip_serializing_if = "AllowList::has_no_entries")]
    pub except: AllowList,
    /// This and the next two are for each caller. Days and months are those of UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks_per_day: Option<Limit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks_per_month: Option<Limit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_concurrent: Option<Limit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Output>,
    /// Each message waits for the agent's owner or an admin.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub approval: bool,
    /// Each message goes to this check first, and so does each answer if the check asks for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckName>,
}

/// How much of what an agent says its caller is shown, if not all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Output {
    /// States, questions and answers.
    Answers,
}

/// The rules of one agent, endpoint or tenant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Rule>")]
pub struct Rules(Vec<Rule>);

impl Rule {
    pub fn check(&self) -> Result<(), InvalidValue> {
        if self.callers.as_ref().is_some_and(AllowList::has_no_entries) {
            return Err(InvalidValue("`callers` is empty; leave it out for a rule that is for everyone".into()));
        }
        if *self == (Self { callers: self.callers.clone(), except: self.except.clone(), ..Self::default() }) {
            return Err(InvalidValue(
                "the rule does nothing; give it a limit, `output`, `approval` or a `check`".into(),
            ));
        }
        Ok(())
    }
}

impl Rules {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn checks(&self) -> impl Iterator<Item = &CheckName> {
        self.0.iter().filter_map(|rule| rule.check.as_ref())
    }

    /// The callers who are exempt from one of the rules.
    pub fn exceptions(&self) -> impl Iterator<Item = &AllowEntry> {
        self.0.iter().flat_map(|rule| rule.except.entries())
    }

    /// Ends an entry's exemptions, so that they do not pass to a later holder of its name. False if it had none.
    pub fn withdraw_exception(&mut self, entry: &AllowEntry) -> bool {
        let had_one = self.exceptions().any(|exempt| exempt == entry);
        self.0.iter_mut().for_each(|rule| rule.except.remove(entry));
        had_one
    }
}

impl Deref for Rules {
    type Target = [Rule];

    fn deref(&self) -> &[Rule] {
        &self.0
    }
}

impl TryFrom<Vec<Rule>> for Rules {
    type Error = InvalidValue;

    fn try_from(rules: Vec<Rule>) -> Result<Self, InvalidValue> {
        if rules.len() > MAX_RULES {
            return Err(InvalidValue(format!("give at most {MAX_RULES} rules")));
        }
        for (rule, number) in rules.iter().zip(1..) {
            rule.check().map_err(|fault| InvalidValue(format!("in rule {number}, {fault}")))?;
        }
        Ok(Self(rules))
    }
}
