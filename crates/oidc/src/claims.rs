//! What a token says of its holder. Providers differ here, and each case goes by claims that only the provider sets.

use chrono::DateTime;
use postern_domain::{AppName, Email, GroupName, Groups, RequiredClaims, Timestamp};
use serde_json::Value;

use crate::TokenFault;

/// As OpenID Connect allows.
const MAX_SUBJECT_BYTES: usize = 255;

/// What a provider's token says of its holder.
#[derive(Clone, Debug)]
pub struct Claims(pub(crate) Value);

impl Claims {
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.0[name].as_str()
    }

    pub(crate) fn time(&self, name: &str) -> Result<Option<Timestamp>, TokenFault> {
        let read = |seconds: &Value| DateTime::from_timestamp(seconds.as_f64()? as i64, 0);
        self.0.get(name).map(|seconds| read(seconds).ok_or_else(|| TokenFault::BadClaim(name.into()))).transpose()
    }

    /// The provider's lasting id for the holder, if the token has one.
    pub fn subject(&self) -> Result<Option<&str>, TokenFault> {
        let name = if self.is_oktas_for_a_user() { "uid" } else { "sub" };
        let is_fit = |id: &&str| (1..=MAX_SUBJECT_BYTES).contains(&id.len()) && !id.contains(char::is_control);
        let given = self.0.get(name).filter(|id| !id.is_null());
        given.map(|id| id.as_str().filter(is_fit).ok_or_else(|| TokenFault::BadClaim(name.into()))).transpose()
    }

    /// The address in `claim`, whether or not anyone vouches for it. Only as written: parsing alone would trim it, and
    /// take " ada@example.com" for Ada.
    pub fn address_in(&self, claim: &str) -> Option<Email> {
        self.text(claim).filter(|text| text.trim() == *text)?.parse().ok()
    }

    /// The address that the provider vouches for. Any `claim` but `email` is taken at its word.
    pub fn address(&self, claim: &str) -> Result<Email, TokenFault> {
        let missing = || TokenFault::NoEmail(claim.into());
        if claim != "email" || self.is_true("email_verified") || self.is_true("xms_edov") {
            return self.address_in(claim).ok_or_else(missing);
        }
        // Entra ID and Okta do not say whether an address is verified. They give the name that the user signs in with.
        let sign_in_name = match self.0["email_verified"] {
            Value::Null if self.is_entras() => self.address_in("upn").or_else(|| self.entras_preferred_name()),
            Value::Null if self.is_oktas_for_a_user() => self.address_in("sub"),
            _ => None,
        };
        sign_in_name.ok_or_else(|| self.address_in(claim).map_or_else(missing, |_| TokenFault::UnverifiedEmail))
    }

    /// Whether the address is verified. False if [`Self::address`] could only give Entra ID's `preferred_username`,
    /// which is not verified.
    pub fn has_verified_address(&self) -> bool {
        self.is_true("email_verified")
            || self.is_true("xms_edov")
            || (self.is_entras() && self.address_in("upn").is_some())
    }

    /// The client, if it got the token for itself and not for a user.
    pub fn application(&self) -> Option<AppName> {
        let client = ["azp", "client_id", "cid", "appid"].into_iter().find_map(|name| self.text(name))?;
        let subject = self.text("sub")?;
        let is_its_own = (subject == client && !self.is_oktas_for_a_user())
            // Auth0.
            || subject.strip_suffix("@clients") == Some(client)
            || (self.is_entras() && (self.text("idtyp") == Some("app") || self.text("oid") == Some(subject)))
            // Keycloak.
            || (self.text("client_id").is_some()
                && self.text("preferred_username") == Some(&format!("service-account-{}", client.to_lowercase())));
        format!("app:{client}").parse().ok().filter(|_| is_its_own)
    }

    /// The groups that the token names. A missing claim is no groups. A name that no allow-list could hold is left out.
    pub fn groups(&self, claim: &str) -> Result<Groups, TokenFault> {
        let is_left_out =
            self.0["_claim_names"].get(claim).is_some() || (claim == "groups" && self.is_true("hasgroups"));
        if is_left_out && self.values(claim).is_empty() {
            return Err(TokenFault::TooManyGroups(claim.into()));
        }
        let names = self.values(claim).iter().filter_map(|name| name.as_str()?.parse::<GroupName>().ok());
        Vec::from_iter(names).try_into().map_err(|_| TokenFault::BadClaim(claim.into()))
    }

    pub fn require(&self, required: &RequiredClaims) -> Result<(), TokenFault> {
        let holds = |claim: &str, wanted: &str| {
            self.values(claim).iter().any(|value| match value {
                Value::String(text) => text == wanted,
                other => wanted.parse::<Value>().is_ok_and(|wanted| wanted == *other),
            })
        };
        let unmet = required.iter().find(|(claim, wanted)| !holds(claim, wanted));
        unmet.map_or(Ok(()), |(claim, _)| Err(TokenFault::ClaimRequired(claim.clone())))
    }

    pub(crate) fn has(&self, claim: &str) -> bool {
        !self.find(claim).is_null()
    }

    /// Adds what only `other` says of the same subject. An address and the word that it is verified are taken together.
    pub(crate) fn complete_with(&mut self, other: Self) {
        let (Value::Object(claims), Value::Object(mut other)) = (&mut self.0, other.0) else { return };
        if claims.get("sub") != other.get("sub") {
            return;
        }
        if claims.contains_key("email") && claims.get("email") != other.get("email") {
            other.remove("email_verified");
        }
        if claims.contains_key("email_verified") {
            other.remove("email");
        }
        for (name, value) in other {
            claims.entry(name).or_insert(value);
        }
    }

    /// A claim's list, or its one value.
    fn values(&self, claim: &str) -> &[Value] {
        match self.find(claim) {
            Value::Null => &[],
            Value::Array(values) => values,
            value => std::slice::from_ref(value),
        }
    }

    /// By its whole name, which may be a URL, or else by a path such as `realm_access.roles`.
    fn find(&self, claim: &str) -> &Value {
        self.0.get(claim).unwrap_or_else(|| claim.split('.').fold(&self.0, |value, name| &value[name]))
    }

    /// Amazon Cognito writes it as text.
    fn is_true(&self, claim: &str) -> bool {
        self.0[claim] == true || self.0[claim] == "true"
    }

    fn is_entras(&self) -> bool {
        self.text("tid").is_some() && self.text("oid").is_some()
    }

    /// Only of the directory's own users, for whom it is the sign-in name. A guest's is another provider's word.
    fn entras_preferred_name(&self) -> Option<Email> {
        let is_own = self.0["xms_edov"].is_null() && self.text("idp").is_none_or(|idp| Some(idp) == self.text("iss"));
        self.address_in("preferred_username").filter(|_| is_own)
    }

    /// Okta's access tokens have the sign-in name in `sub`, and the user's id in `uid`.
    fn is_oktas_for_a_user(&self) -> bool {
        self.text("uid").is_some() && self.text("cid").is_some()
    }
}
