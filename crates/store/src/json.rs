//! Stored JSON that a later release may have written: reading it leniently, and rewriting it without loss.

use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::StoreError;

/// A stored value that holds more than this build understands.
#[derive(Clone, Debug, PartialEq)]
pub struct Original {
    stored: Value,
    /// What this build would write for it.
    understood: Value,
}

impl Original {
    /// Keeps `stored`, unless `understood`, which was read from it, is all that there is.
    pub fn of(stored: &str, understood: &impl Serialize) -> Result<Option<Self>, StoreError> {
        if serde_json::to_string(understood).map_err(StoreError::corrupt)? == stored {
            return Ok(None);
        }
        let stored = serde_json::from_str(stored).map_err(StoreError::corrupt)?;
        let understood = serde_json::to_value(understood).map_err(StoreError::corrupt)?;
        Ok((stored != understood).then_some(Self { stored, understood }))
    }

    /// What to store for `new`: the original, changed only where `new` differs from what was understood of it.
    pub fn changed_to(&self, new: Value) -> Value {
        merge(&self.stored, &self.understood, new)
    }
}

/// The JSON of `new`, with all that this build does not understand of the value that it replaces.
pub(crate) fn rewrite<T: Serialize + DeserializeOwned>(stored: Option<&str>, new: &T) -> Result<String, StoreError> {
    let understood = stored.and_then(|stored| serde_json::from_str::<T>(stored).ok());
    let original = stored.zip(understood).map(|(stored, understood)| Original::of(stored, &understood));
    match original.transpose()?.flatten() {
        Some(original) => serde_json::to_value(new).map(|new| original.changed_to(new).to_string()),
        None => serde_json::to_string(new),
    }
    .map_err(StoreError::corrupt)
}

/// Reads a variant that this build does not know as the default, for `deserialize_with`. Never for a value that says
/// who may do what.
pub fn known_or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(from: D) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(from)?).unwrap_or_default())
}

fn merge(stored: &Value, understood: &Value, new: Value) -> Value {
    match (stored, understood, new) {
        (_, _, new) if new == *understood => stored.clone(),
        (Value::Object(stored), Value::Object(understood), Value::Object(new)) => {
            merge_members(stored, understood, new).into()
        }
        (Value::Array(stored), Value::Array(understood), Value::Array(new)) if stored.len() == understood.len() => {
            let as_stored = |item: &Value| Some(stored[understood.iter().position(|known| known == item)?].clone());
            new.into_iter().map(|item| as_stored(&item).unwrap_or(item)).collect()
        }
        (_, _, new) => new,
    }
}

fn merge_members(
    stored: &Map<String, Value>,
    understood: &Map<String, Value>,
    mut new: Map<String, Value>,
) -> Map<String, Value> {
    let no_members = Value::Object(Map::new());
    for (name, stored) in stored {
        match (understood.get(name), new.get_mut(name)) {
            (understood, Some(new)) => *new = merge(stored, understood.unwrap_or(&no_members), new.take()),
            (None, None) => _ = new.insert(name.clone(), stored.clone()),
            (Some(_), None) => {}
        }
    }
    new
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::merge;

    #[test]
    fn only_what_was_changed_is_rewritten() {
        for (case, stored, understood, new, expected) in [
            ("a field", json!({"a": 1, "x": 9}), json!({"a": 1}), json!({"a": 2}), json!({"a": 2, "x": 9})),
            (
                "a variant that was read as another",
                json!({"a": 1, "kind": "later"}),
                json!({"a": 1, "kind": "auto"}),
                json!({"a": 2, "kind": "auto"}),
                json!({"a": 2, "kind": "later"}),
            ),
            (
                "that variant, replaced",
                json!({"kind": "later"}),
                json!({"kind": "auto"}),
                json!({"kind": "poll"}),
                json!({"kind": "poll"}),
            ),
            (
                "an object that seemed empty",
                json!({"o": {"x": 9}}),
                json!({}),
                json!({"o": {"a": 1}}),
                json!({"o": {"a": 1, "x": 9}}),
            ),
            ("an object that is removed", json!({"o": {"a": 1, "x": 9}}), json!({"o": {"a": 1}}), json!({}), json!({})),
            (
                "the items of a list that stay",
                json!([{"a": 1, "x": 8}, {"a": 2, "x": 9}]),
                json!([{"a": 1}, {"a": 2}]),
                json!([{"a": 2}, {"a": 3}]),
                json!([{"a": 2, "x": 9}, {"a": 3}]),
            ),
        ] {
            assert_eq!(merge(&stored, &understood, new), expected, "{case}");
        }
    }
}
