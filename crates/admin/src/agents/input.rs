//! What can be asked of an agent.

use postern_domain::{AgentKind, AgentName, AllowEntry, AllowList, Answers, Email};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{Error, RemoteInput, controls::with_controls, input::given};

with_controls! {
    #[derive(Debug, Deserialize, ToSchema)]
    #[serde(deny_unknown_fields, expecting = "an agent with a `name`")]
    pub struct NewAgent {
        #[schema(value_type = String)]
        pub name: AgentName,
        /// `mcp` (the default), `a2a`, `connected` or `echo`.
        #[serde(rename = "type")]
        #[schema(value_type = Option<String>)]
        pub kind: Option<AgentKind>,
        /// Comes before the template's and the remote's.
        pub description: Option<String>,
        /// The text of a `template.yaml`. Only what it publishes is kept.
        pub template: Option<String>,
        /// An email address; by default, the creator's. Only an admin may name someone else.
        #[schema(value_type = Option<String>)]
        pub owner: Option<Email>,
        /// For an `a2a` agent, and then only an admin may set it. A `connected` agent's holds only options.
        pub remote: Option<RemoteInput>,
        /// False by default.
        pub exposed: Option<bool>,
        /// True by default. If false, only callers whom it admits get its card.
        pub public_card: Option<bool>,
        /// False by default. If true, the public catalog names it while it is exposed and its card is public.
        pub listed: Option<bool>,
        /// Email addresses, `*@domain`, `group:name`, `@alias`, `app:client-id`, `aauth:agent@host`, `aauth:*@host`,
        /// `tenant` or `owner`. Empty means `tenant`.
        #[schema(value_type = Option<Vec<String>>)]
        pub allow_list: Option<AllowList>,
        /// True by default.
        pub deduplicate: Option<bool>,
        /// How callers get an `mcp` agent's answer: `chunks` (the default), `whole` or `chunks_then_whole`.
        #[schema(value_type = Option<String>)]
        pub answers: Option<Answers>,
    }
}

with_controls! {
    #[derive(Debug, Default, Deserialize, ToSchema)]
    #[serde(deny_unknown_fields)]
    pub struct AgentChanges {
        /// Cannot be changed.
        #[schema(value_type = Option<String>)]
        pub name: Option<AgentName>,
        /// Cannot be changed.
        #[serde(rename = "type")]
        #[schema(value_type = Option<String>)]
        pub kind: Option<AgentKind>,
        /// Null goes back to the template's or the remote's.
        #[serde(default, deserialize_with = "given")]
        pub description: Option<Option<String>>,
        /// Null forgets the template.
        #[serde(default, deserialize_with = "given")]
        pub template: Option<Option<String>>,
        #[serde(default, deserialize_with = "given")]
        #[schema(value_type = String)]
        pub owner: Option<Email>,
        #[serde(default, deserialize_with = "given")]
        #[schema(value_type = RemoteInput)]
        pub remote: Option<RemoteInput>,
        #[serde(default, deserialize_with = "given")]
        #[schema(value_type = bool)]
        pub exposed: Option<bool>,
        #[serde(default, deserialize_with = "given")]
        #[schema(value_type = bool)]
        pub public_card: Option<bool>,
        #[serde(default, deserialize_with = "given")]
        #[schema(value_type = bool)]
        pub listed: Option<bool>,
        /// Also revokes every key, grant and OAuth client that calls as the agent, as when it changes hands.
        #[serde(default)]
        pub revoke_keys: bool,
        /// Replaces the whole list.
        #[serde(default, deserialize_with = "given")]
        #[schema(value_type = Vec<String>)]
        pub allow_list: Option<AllowList>,
        #[serde(default, deserialize_with = "given")]
        #[schema(value_type = bool)]
        pub deduplicate: Option<bool>,
        /// For an `mcp` agent. A task that it has already read keeps the earlier value.
        #[schema(value_type = Option<String>)]
        pub answers: Option<Answers>,
    }
}

/// Changes some entries and leaves the others, whatever else is being changed at the same moment.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AllowListEdit {
    #[schema(value_type = Vec<String>)]
    pub add: Vec<AllowEntry>,
    /// Removing the last entry leaves `owner`, since an empty list would admit the whole tenant.
    #[schema(value_type = Vec<String>)]
    pub remove: Vec<AllowEntry>,
    /// Whether `tenant` is added with an empty list's first entry, so that nobody loses access.
    pub keep_tenant: bool,
}

impl Default for AllowListEdit {
    fn default() -> Self {
        Self { add: Vec::new(), remove: Vec::new(), keep_tenant: true }
    }
}

impl AllowListEdit {
    pub(super) fn applied_to(self, list: &AllowList) -> Result<AllowList, Error> {
        let remove = AllowList::try_from(self.remove).map_err(|cause| Error::invalid("remove", cause))?;
        let mut entries = list.entries().to_vec();
        if entries.is_empty() && (self.keep_tenant || self.add.is_empty()) {
            entries.push(AllowEntry::Tenant);
        }
        entries.extend(self.add);
        let mut list = AllowList::try_from(entries).map_err(|cause| Error::invalid("add", cause))?;
        for entry in remove.entries() {
            // A mistyped entry must not look like a caller shut out.
            if !list.entries().contains(entry) {
                return Err(Error::invalid("remove", format!("{entry} is not on the allow-list")));
            }
            list.withdraw(entry);
        }
        Ok(list)
    }
}
