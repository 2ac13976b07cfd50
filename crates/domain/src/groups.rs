//! Groups of people, which allow-lists and rules name as `group:<name>`.

use std::{ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{GroupName, InvalidValue};

/// Five times what Entra ID puts in a token.
const MAX_GROUPS: usize = 1_000;

/// A set of groups' names, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Vec<GroupName>")]
pub struct Groups(Arc<[GroupName]>);

impl Groups {
    pub fn has(&self, group: &GroupName) -> bool {
        self.0.binary_search(group).is_ok()
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::sorted(self.iter().chain(other.iter()).cloned().collect())
    }

    fn sorted(mut names: Vec<GroupName>) -> Self {
        names.sort();
        names.dedup();
        Self(names.into())
    }
}

impl Deref for Groups {
    type Target = [GroupName];

    fn deref(&self) -> &[GroupName] {
        &self.0
    }
}

impl TryFrom<Vec<GroupName>> for Groups {
    type Error = InvalidValue;

    fn try_from(names: Vec<GroupName>) -> Result<Self, InvalidValue> {
        if names.len() > MAX_GROUPS {
            return Err(InvalidValue(format!("give at most {MAX_GROUPS} groups")));
        }
        Ok(Self::sorted(names))
    }
}
