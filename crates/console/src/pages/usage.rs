//! One month's usage: a chart of its days, and a table by caller and agent.

use askama::Template;
use axum::{
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::IntoResponse,
};
use chrono::{Datelike, Days, Months, NaiveDate, NaiveTime};
use postern_admin::{Error, Page, Period, Totals, Trend, UsageQuery, UsageView};

use crate::{chart::Charts, failure::PageResult, form::invalid, visit::Visit};

#[derive(Template)]
#[template(path = "usage.html")]
struct UsagePage<'a> {
    visit: &'a Visit,
    month: NaiveDate,
    charts: Charts,
    sums: Page<UsageView>,
}

pub async fn show(mut visit: Visit) -> PageResult {
    let month = chosen_month(&visit)?;
    if visit.form.text("by").is_none() {
        visit.form.set("by", "caller,agent");
    }
    let (admin, member) = (&visit.admin, &visit.member);
    let sums = admin.usage(member, &query(month, visit.form.get("by")), &visit.form.page()).await?;
    let days = admin.whole_usage(member, &query(month, "day")).await?;
    visit.show(&UsagePage { visit: &visit, month, charts: Charts::new(Period::Month, trend(month, &days)), sums })
}

pub async fn download(visit: Visit) -> PageResult {
    let month = chosen_month(&visit)?;
    let csv = visit.admin.usage_as_csv(&visit.member, &query(month, "day,caller,agent")).await?;
    let attachment = format!("attachment; filename=\"usage-{}.csv\"", name(&month));
    Ok(([(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, &attachment)], csv).into_response())
}

/// Its first day.
fn chosen_month(visit: &Visit) -> Result<NaiveDate, Error> {
    let today = visit.clock.now().date_naive();
    let Some(month) = visit.form.text("month") else { return Ok(today - Days::new(today.day0().into())) };
    let first = format!("{month}-01").parse().ok().filter(|first: &NaiveDate| (1970..10_000).contains(&first.year()));
    first.ok_or_else(|| invalid("month", "use a month such as 2027-01"))
}

fn query(month: NaiveDate, by: &str) -> UsageQuery {
    let [since, until] = [month, month + Months::new(1)].map(|day| Some(day.and_time(NaiveTime::MIN).and_utc()));
    UsageQuery { by: Some(by.into()), since, until, ..UsageQuery::default() }
}

fn trend(month: NaiveDate, used: &[UsageView]) -> Trend {
    let step = |day: NaiveDate| {
        let sum = used.iter().find(|sum| sum.group.day == Some(day.to_string()));
        let totals = sum.map(|sum| Totals::of(sum.completed, sum.failed, sum.tasks - sum.completed - sum.failed));
        (day.and_time(NaiveTime::MIN).and_utc(), totals.unwrap_or_default())
    };
    let days = month.iter_days().take_while(|day| day.month() == month.month());
    Trend { steps: days.map(step).collect(), totals: Totals::default() }
}

fn name(month: &NaiveDate) -> String {
    format!("{}-{:02}", month.year(), month.month())
}

impl UsagePage<'_> {
    /// The name of the month that is so many after this one.
    fn month_after(&self, months: i32) -> String {
        let distance = Months::new(months.unsigned_abs());
        name(&if months < 0 { self.month - distance } else { self.month + distance })
    }
}
