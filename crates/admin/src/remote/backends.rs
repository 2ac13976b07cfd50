//! A remote's backends: checked on the way in, and shown with the tasks that each has.

use std::collections::HashMap;

use postern_domain::{Backend, BackendId, Remote, RemoteAuth, TargetId, TenantId};
use serde::{Deserialize, Serialize};
use url::{Position, Url};
use utoipa::ToSchema;

use super::{RemoteInput, RemoteView};
use crate::{Admin, Error, input::web_url};

const MAX_BACKENDS: usize = 20;
const MAX_WEIGHT: i64 = 1_000_000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a backend with a `url`")]
pub struct BackendInput {
    pub url: String,
    /// Its share of new contexts; 1 by default. With 0 it keeps those that it has, and gets no other.
    #[schema(value_type = Option<u32>)]
    pub weight: Option<Weight>,
}

/// A backend's share of the work, as it was given.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Weight(u32);

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct BackendView {
    pub url: Url,
    pub weight: u32,
    /// The tasks that it has been given, and that have not ended.
    pub open_tasks: u64,
}

/// The open tasks of some remotes, by backend.
#[derive(Default)]
pub(crate) struct OpenTasks(HashMap<(TargetId, BackendId), u64>);

impl TryFrom<i64> for Weight {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        let weight = u32::try_from(number).ok().filter(|_| number <= MAX_WEIGHT);
        weight.map(Self).ok_or_else(|| format!("use a whole number from 0 to {MAX_WEIGHT}"))
    }
}

impl BackendInput {
    /// Reads a backend from a URL, and perhaps a space and a weight.
    pub fn read(line: &str) -> Result<Self, Error> {
        let (url, weight) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), "1"));
        let weight = Weight::try_from(weight.trim().parse::<i64>().unwrap_or(-1));
        let weight = weight.map_err(|cause| Error::invalid("backends", format!("for a weight, {cause}")))?;
        Ok(Self { url: url.into(), weight: Some(weight) })
    }
}

impl RemoteInput {
    /// The remote's own URL and its backends, after this change.
    pub(super) fn addresses_over(&self, stored: Option<&Remote>) -> Result<(Url, Vec<Backend>), Error> {
        let given = self.url.as_deref().map(|url| web_url("url", url)).transpose()?;
        let backends = match (&self.backends, stored) {
            (Some(backends), _) => check(backends.as_deref().unwrap_or_default())?,
            (None, Some(stored)) if given.is_none() => stored.options.backends.clone(),
            (None, _) => Vec::new(),
        };
        let Some(first) = backends.iter().find(|backend| backend.weight > 0) else {
            let url = given.or_else(|| Some(stored?.url.clone()));
            return Ok((url.ok_or_else(|| Error::invalid("url", "give the remote's address"))?, backends));
        };
        if given.is_some_and(|url| backends.iter().all(|backend| backend.url != url)) {
            return Err(Error::invalid("url", "it is none of the backends; list it among them, or leave it out"));
        }
        stored.map_or(Ok(()), |stored| self.require_secrets_for(&backends, stored))?;
        Ok((first.url.clone(), backends))
    }

    /// A stored secret goes to no new origin. Dropping it would stop the calls to the backends that remain.
    fn require_secrets_for(&self, backends: &[Backend], stored: &Remote) -> Result<(), Error> {
        let Some(new) = backends.iter().find(|backend| !stored.has_origin_of(&backend.url)) else { return Ok(()) };
        let keeps_headers = match &self.headers {
            None => !stored.options.headers.is_empty(),
            Some(headers) => headers.iter().flatten().any(|(_, value)| value.is_none()),
        };
        let field = match stored.auth {
            _ if keeps_headers => "headers",
            RemoteAuth::None => return Ok(()),
            _ if self.auth.is_some() => return Ok(()),
            _ => "auth",
        };
        let origin = new.url.origin().ascii_serialization();
        Err(Error::invalid(
            field,
            format!("what is stored was not given for {origin}; give it again with the backends"),
        ))
    }
}

fn check(given: &[BackendInput]) -> Result<Vec<Backend>, Error> {
    let invalid = |reason: &str| Err(Error::invalid("backends", reason));
    if given.len() > MAX_BACKENDS {
        return invalid(&format!("list at most {MAX_BACKENDS}"));
    }
    let mut backends: Vec<Backend> = Vec::new();
    for BackendInput { url, weight } in given {
        let url = web_url("backends", url)?;
        if backends.iter().any(|earlier| earlier.url == url) {
            return invalid("two have the same URL");
        }
        backends.push(Backend { url, weight: weight.map_or(1, |Weight(weight)| weight) });
    }
    if !backends.is_empty() && backends.iter().all(|backend| backend.weight == 0) {
        return invalid("give one a weight above 0; `paused` is what holds all new work");
    }
    Ok(backends)
}

impl OpenTasks {
    pub fn view(&self, target: impl Into<TargetId>, remote: &Remote) -> RemoteView {
        let (target, mut view) = (target.into(), RemoteView::from(remote));
        view.backends.iter_mut().for_each(|backend| backend.open_tasks = self.at(target, &backend.url));
        view
    }

    fn at(&self, target: TargetId, url: &Url) -> u64 {
        self.0.get(&(target, BackendId::of(url))).copied().unwrap_or_default()
    }
}

impl Admin {
    /// Reads nothing unless one of `remotes` has backends.
    pub(crate) async fn open_tasks(
        &self,
        tenant: TenantId,
        remotes: &[(TargetId, &Remote)],
    ) -> Result<OpenTasks, Error> {
        let with_backends = remotes.iter().filter(|(_, remote)| !remote.options.backends.is_empty());
        let targets: Vec<_> = with_backends.map(|(target, _)| *target).collect();
        if targets.is_empty() {
            return Ok(OpenTasks::default());
        }
        Ok(OpenTasks(self.ledger.open_tasks_by_backend(tenant, &targets).await?))
    }

    /// Warnings about the URLs that a change has taken away while they had open tasks.
    pub(crate) async fn abandoned_backends(
        &self,
        tenant: TenantId,
        target: TargetId,
        before: Option<&Remote>,
        after: Option<&Remote>,
    ) -> Result<Vec<String>, Error> {
        let is_removed = |url: &&Url| !after.is_some_and(|after| after.addresses().any(|kept| kept == *url));
        let removed: Vec<_> = before.into_iter().flat_map(Remote::addresses).filter(is_removed).collect();
        if removed.is_empty() {
            return Ok(Vec::new());
        }
        let open = OpenTasks(self.ledger.open_tasks_by_backend(tenant, &[target]).await?);
        let counted = removed.into_iter().map(|url| (&url[..Position::AfterPath], open.at(target, url)));
        let warnings = counted.filter(|(_, tasks)| *tasks > 0).map(|(url, tasks)| {
            let noun = if tasks == 1 { "task" } else { "tasks" };
            format!("{url} still has {tasks} open {noun}, which may now fail; list it in `backends` with weight 0 to let them end")
        });
        Ok(warnings.collect())
    }
}
