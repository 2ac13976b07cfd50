//! Requests to the management API, and the values that go into them.

use std::cell::OnceCell;

use anyhow::Context;
use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta};
use postern_admin::{MAX_PAGE_SIZE, TENANT_HEADER};
use postern_domain::{Clock, TenantName, Timestamp};
use reqwest::{Method, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::client::{self, Client};

/// A client of the management API, acting in one tenant.
pub struct ManagementApi {
    /// Made on first use, because `agent search` needs no manage token.
    client: OnceCell<Client>,
    tenant: Option<TenantName>,
}

#[derive(Deserialize)]
struct ListPage {
    items: Vec<Value>,
    next_page_token: Option<String>,
}

impl ManagementApi {
    pub fn new(tenant: Option<TenantName>) -> Self {
        Self { client: OnceCell::new(), tenant }
    }

    pub fn at(client: Client, tenant: Option<TenantName>) -> Self {
        Self { client: client.into(), tenant }
    }

    pub async fn get(&self, path: &str) -> anyhow::Result<Value> {
        client::json(self.request(Method::GET, path)?).await
    }

    pub async fn send(&self, method: Method, path: &str, body: &impl Serialize) -> anyhow::Result<Value> {
        client::json(self.request(method, path)?.json(body)).await
    }

    pub async fn delete(&self, path: &str) -> anyhow::Result<()> {
        client::send(self.request(Method::DELETE, path)?).await.map(drop)
    }

    /// A whole collection.
    pub async fn all(&self, path: &str) -> anyhow::Result<Vec<Value>> {
        self.first(usize::MAX, path, &()).await
    }

    /// Lists up to `limit` items, and says whether there are more, for a command's `--limit`.
    pub async fn limited(
        &self,
        limit: usize,
        path: &str,
        filter: &impl Serialize,
    ) -> anyhow::Result<(Vec<Value>, bool)> {
        // A page's token would not tell: a search that stopped early gives one too.
        let mut items = self.first(limit.saturating_add(1), path, filter).await?;
        let has_more = items.len() > limit;
        items.truncate(limit);
        Ok((items, has_more))
    }

    /// Lists up to `limit` of the items that match `filter`, over as many pages as that takes.
    pub async fn first(&self, limit: usize, path: &str, filter: &impl Serialize) -> anyhow::Result<Vec<Value>> {
        let (mut items, mut token) = (Vec::new(), None);
        while items.len() < limit {
            let size = MAX_PAGE_SIZE.min(limit - items.len());
            let request = self.request(Method::GET, path)?.query(filter);
            let page: ListPage =
                client::json(request.query(&[("page_size", size)]).query(&[("page_token", token)])).await?;
            items.extend(page.items);
            token = page.next_page_token;
            if token.is_none() {
                break;
            }
        }
        Ok(items)
    }

    pub fn request(&self, method: Method, path: &str) -> anyhow::Result<RequestBuilder> {
        let request = self.client()?.request(method, &format!("/api/v1{path}"));
        Ok(match &self.tenant {
            Some(tenant) => request.header(TENANT_HEADER, tenant.as_str()),
            None => request,
        })
    }

    fn client(&self) -> anyhow::Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = Client::manager()?;
        Ok(self.client.get_or_init(|| client))
    }
}

/// Returns `fields` without its nulls: an option that was not given leaves its field alone.
pub fn given(mut fields: Value) -> Value {
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    fields
}

/// A time, or a span such as `2h` before now.
pub fn past(text: &str) -> anyhow::Result<Timestamp> {
    moment(text, Timestamp::checked_sub_signed)
}

/// A time, or a span such as `30d` after now.
pub fn future(text: &str) -> anyhow::Result<Timestamp> {
    moment(text, Timestamp::checked_add_signed)
}

fn moment(text: &str, shift: fn(Timestamp, TimeDelta) -> Option<Timestamp>) -> anyhow::Result<Timestamp> {
    let exact = DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc());
    exact
        .or_else(|| Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_utc()))
        .or_else(|| shift(Clock::system().now(), span(text)?))
        .context("use a time (2027-01-31T09:00:00Z), a date in UTC (2027-01-31) or a span (90s, 15m, 2h, 30d)")
}

fn span(text: &str) -> Option<TimeDelta> {
    [('s', 1), ('m', 60), ('h', 3_600), ('d', 86_400)].into_iter().find_map(|(unit, seconds)| {
        let count: u32 = text.strip_suffix(unit)?.parse().ok()?;
        TimeDelta::try_seconds(i64::from(count) * seconds)
    })
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::{future, past, span};

    #[test]
    fn a_moment_is_a_time_a_date_or_a_span() {
        assert_eq!(past("2027-01-31").unwrap(), future("2027-01-31T01:00:00+01:00").unwrap());
        assert_eq!(span("36h"), Some(TimeDelta::hours(36)));
        assert!(past("1s").unwrap() < future("1s").unwrap());
        for text in ["", "d", "-1d", "1w", "4000000000d", "yesterday"] {
            assert!(future(text).is_err(), "{text}");
        }
    }
}
