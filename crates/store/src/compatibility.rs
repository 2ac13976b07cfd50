//! What may be stored while replicas of several releases share the database.
//!
//! Each replica's lease says which format it knows. No replica starts on a later format than its own, so once the
//! last one of an earlier release has gone, none comes back. A release that adds a [`Feature`] therefore adds a
//! migration too.

use postern_domain::Timestamp;

use crate::{Store, StoreError, schema, sql::Sql};

const FORMAT_OF_0_1_0: usize = 3;

/// Something that a replica of an earlier release would misread, drop or bypass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature {
    name: &'static str,
    /// The last format whose replicas do not know it.
    unknown_until: usize,
}

impl Feature {
    /// A feature that 0.1.0 does not know. `name` is what a refusal calls it, such as "a remote's \`headers\`".
    pub const fn after_0_1_0(name: &'static str) -> Self {
        Self { name, unknown_until: FORMAT_OF_0_1_0 }
    }
}

/// The features that every live replica knows. By default, all of this build's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compatibility {
    /// The earliest format among the replicas that are behind this one.
    oldest_format: Option<usize>,
}

/// The error for a feature that some live replica does not know yet.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "{} cannot be used while a replica of an older release is running, which would misread or bypass it; upgrade or \
     stop that replica, and try again (one that was killed counts for 15 more seconds)",
    .0.name
)]
pub struct UpgradePending(Feature);

impl Compatibility {
    /// Whether a feature may be used, for one that Postern can do without until the upgrade is over.
    pub fn allows(self, feature: Feature) -> bool {
        self.oldest_format.is_none_or(|oldest| oldest > feature.unknown_until)
    }

    /// Fails unless a feature may be used, for one that someone has asked for.
    pub fn require(self, feature: Feature) -> Result<(), UpgradePending> {
        if self.allows(feature) { Ok(()) } else { Err(UpgradePending(feature)) }
    }

    pub fn has_older_replicas(self) -> bool {
        self.oldest_format.is_some()
    }
}

impl Store {
    /// The features that all replicas know, as [`Self::update_compatibility`] last found them.
    pub fn compatibility(&self) -> Compatibility {
        *self.0.compatibility.read()
    }

    /// Reads the formats of the replicas whose leases last beyond `now`.
    pub async fn update_compatibility(&self, now: Timestamp) -> Result<(), StoreError> {
        let oldest_format = Sql::new(self.reader(), "SELECT format FROM replica")
            .bind(" WHERE alive_until > ", now.timestamp_millis())
            .bind(" AND format < ", schema::latest_format() as i64)
            .push(" ORDER BY format")
            .first(|row| Ok(row.try_get_by_index::<i64>(0)? as usize))
            .await?;
        *self.0.compatibility.write() = Compatibility { oldest_format };
        Ok(())
    }
}
