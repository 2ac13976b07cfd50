//! A push config in either generation's spelling.

use serde::Deserialize;

use super::{DecodeProblem, scalars::non_empty};
use crate::{PushAuthentication, PushConfig};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a push notification config object")]
pub(crate) struct WirePushConfig {
    #[serde(alias = "task_id")]
    pub task_id: Option<String>,
    /// 0.3 nests the config beside its task's id.
    #[serde(alias = "push_notification_config")]
    push_notification_config: Option<PushConfig>,
    id: Option<String>,
    url: Option<String>,
    token: Option<String>,
    authentication: Option<WireAuthentication>,
}

#[derive(Deserialize)]
#[serde(expecting = "an authentication object")]
struct WireAuthentication {
    scheme: Option<String>,
    schemes: Option<Vec<String>>,
    credentials: Option<String>,
}

impl WirePushConfig {
    pub fn into_config(self) -> Result<PushConfig, DecodeProblem> {
        if let Some(nested) = self.push_notification_config {
            return Ok(nested);
        }
        Ok(PushConfig {
            id: non_empty(self.id),
            url: non_empty(self.url).ok_or("a push notification config needs `url`")?,
            token: non_empty(self.token),
            authentication: self.authentication.map(WireAuthentication::into_authentication).transpose()?,
        })
    }
}

impl WireAuthentication {
    fn into_authentication(self) -> Result<PushAuthentication, DecodeProblem> {
        let scheme = self.scheme.or(self.schemes.and_then(|schemes| schemes.into_iter().next()));
        let scheme = non_empty(scheme).ok_or("`authentication` needs a scheme, such as Bearer")?;
        Ok(PushAuthentication { scheme, credentials: non_empty(self.credentials) })
    }
}
