//! Usage by caller, agent, day and month. An owner sees that of their agents.

use std::collections::BTreeMap;

use postern_domain::{AgentName, Timestamp};
use postern_store::ledger::{DAY_MS, UsageFilter, UsageRow};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Admin, Error, Member, Page, PageRequest};

/// They are summed and sorted in memory.
const MAX_ROWS: u32 = 100_000;
const COUNTS: [&str; 6] = ["tasks", "completed", "failed", "working_seconds", "bytes_in", "bytes_out"];

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UsageQuery {
    /// What to keep apart, with commas between: `caller`, `agent`, and `day` or `month`. By default, `caller,agent`.
    pub by: Option<String>,
    /// Only tasks sent to this agent.
    #[param(value_type = Option<String>)]
    pub agent: Option<AgentName>,
    /// A task counts on the day that it began, in UTC. Every day that the window touches counts whole.
    #[serde(default, deserialize_with = "crate::input::time")]
    #[param(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
    #[serde(default, deserialize_with = "crate::input::time")]
    #[param(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
    /// `csv` gives all rows at once, for a spreadsheet.
    #[param(value_type = Option<String>, pattern = "^(json|csv)$")]
    pub format: Option<UsageFormat>,
}

/// The format of a usage report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum UsageFormat {
    Json,
    Csv,
}

/// What a row is the sum of. It has only the fields that `by` names.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct UsageGroup {
    /// Such as `2027-01`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub month: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// In place of `agent`, for calls to an endpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct UsageView {
    #[serde(flatten)]
    pub group: UsageGroup,
    /// Open ones too. The other figures count a task once it has ended.
    pub tasks: u64,
    pub completed: u64,
    /// Or rejected.
    pub failed: u64,
    /// While the agent had a message, and had not yet answered or asked.
    pub working_seconds: f64,
    /// Of the callers' messages.
    pub bytes_in: u64,
    /// Of the artifacts, and the agent's last words.
    pub bytes_out: u64,
}

#[derive(Clone, Copy, Default)]
struct Grouping {
    month: bool,
    day: bool,
    caller: bool,
    agent: bool,
}

impl Admin {
    /// Sums of usage, by time and then by name.
    pub async fn usage(
        &self,
        member: &Member,
        query: &UsageQuery,
        page: &PageRequest,
    ) -> Result<Page<UsageView>, Error> {
        Ok(page.cursor()?.cut(self.whole_usage(member, query).await?, |row| row.group.clone()))
    }

    pub async fn usage_as_csv(&self, member: &Member, query: &UsageQuery) -> Result<String, Error> {
        let Grouping { month, day, caller, agent } = Grouping::of(query)?;
        let columns = [("month", month), ("day", day), ("caller", caller), ("agent", agent), ("endpoint", agent)];
        let headings = columns.iter().filter(|(_, is_shown)| *is_shown).map(|(name, _)| *name).chain(COUNTS);
        let mut csv = Vec::from_iter(headings).join(",") + "\r\n";
        for row in self.whole_usage(member, query).await? {
            let UsageGroup { month, day, caller, agent, endpoint } = row.group;
            let names =
                [month, day, caller, agent, endpoint].into_iter().zip(columns).filter(|(_, (_, is_shown))| *is_shown);
            csv.extend(names.map(|(name, _)| text_cell(&name.unwrap_or_default()) + ","));
            let UsageView { tasks, completed, failed, working_seconds, bytes_in, bytes_out, .. } = row;
            csv += &format!("{tasks},{completed},{failed},{working_seconds},{bytes_in},{bytes_out}\r\n");
        }
        Ok(csv)
    }

    pub async fn whole_usage(&self, member: &Member, query: &UsageQuery) -> Result<Vec<UsageView>, Error> {
        let grouping = Grouping::of(query)?;
        let filter = UsageFilter {
            targets: match &query.agent {
                Some(name) => Some(vec![self.managed_agent(member, name).await?.id.into()]),
                None => self.overseen_targets(member).await?,
            },
            from_day: query.since.map(|since| since.timestamp_millis().div_euclid(DAY_MS)),
            before_day: query.until.map(|until| (until.timestamp_millis() + DAY_MS - 1).div_euclid(DAY_MS)),
            by_day: grouping.day || grouping.month,
            by_caller: grouping.caller,
            by_target: grouping.agent,
        };
        let rows = self.ledger.statistics().usage(member.tenant.id, &filter, MAX_ROWS + 1).await?;
        if rows.len() > MAX_ROWS as usize {
            return Err(Error::invalid("since", format!("that is more than {MAX_ROWS} sums; ask for a shorter time")));
        }
        let mut sums = BTreeMap::<_, [i64; 6]>::new();
        for row in rows {
            let counts =
                [row.tasks, row.completed, row.failed, row.used.working_ms, row.used.bytes_in, row.used.bytes_out];
            let sum = sums.entry(grouping.group_of(row)).or_default();
            sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        let views = sums.into_iter().map(|(group, sum)| {
            let [tasks, completed, failed, working_ms, bytes_in, bytes_out] = sum.map(i64::unsigned_abs);
            UsageView {
                group,
                tasks,
                completed,
                failed,
                working_seconds: working_ms as f64 / 1000.0,
                bytes_in,
                bytes_out,
            }
        });
        Ok(views.collect())
    }
}

impl Grouping {
    fn of(query: &UsageQuery) -> Result<Self, Error> {
        let mut grouping = Self::default();
        for name in query.by.as_deref().unwrap_or("caller,agent").split(',').map(str::trim) {
            match name {
                "month" => grouping.month = true,
                "day" => grouping.day = true,
                "caller" => grouping.caller = true,
                "agent" => grouping.agent = true,
                "" => {}
                _ => return Err(Error::invalid("by", "use `caller`, `agent`, `day` and `month`, with commas between")),
            }
        }
        Ok(grouping)
    }

    fn group_of(self, row: UsageRow) -> UsageGroup {
        let date = Timestamp::from_timestamp_millis(row.day * DAY_MS).unwrap_or_default().date_naive().to_string();
        let target = self.agent.then_some(row.target_name);
        let (agent, endpoint) = if row.is_endpoint { (None, target) } else { (target, None) };
        UsageGroup {
            month: self.month.then(|| date[.."2027-01".len()].into()),
            day: self.day.then_some(date),
            caller: self.caller.then_some(row.caller_name),
            agent,
            endpoint,
        }
    }
}

/// A cell that a spreadsheet shows as it is. An apostrophe keeps one that starts like a formula from being run.
fn text_cell(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r', '\'']) { "'" } else { "" };
    if text.contains([',', ';', '"', '\n', '\r']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_text() {
        for (name, cell) in
            [("ada@acme.test", "ada@acme.test"), ("@scout", "'@scout"), ("=a,\"b\"", "\"'=a,\"\"b\"\"\"")]
        {
            assert_eq!(super::text_cell(name), cell);
        }
    }
}
