//! A JSON-RPC response as Fusion writes it: with every member, even those that are empty, and with A2A 0.1's `type`
//! on each part. Values stay as they were written, so that numbers keep their digits.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};

type Members = BTreeMap<String, Box<RawValue>>;

/// What Fusion adds to one kind of object.
struct FusionShape {
    nulls: &'static [&'static str],
    falses: &'static [&'static str],
    repeats_kind_as_type: bool,
    /// The members that hold an object of another shape, or a list of them.
    inner: &'static [(&'static str, &'static FusionShape)],
}

const PLAIN: FusionShape = FusionShape { nulls: &[], falses: &[], repeats_kind_as_type: false, inner: &[] };
const PART: FusionShape = FusionShape { nulls: &["metadata"], repeats_kind_as_type: true, ..PLAIN };
const MESSAGE: FusionShape = FusionShape { inner: &[("parts", &PART)], ..PLAIN };
const STATUS: FusionShape = FusionShape { nulls: &["message"], inner: &[("message", &MESSAGE)], ..PLAIN };
const ARTIFACT: FusionShape =
    FusionShape { nulls: &["name", "description", "metadata"], falses: &["append", "lastChunk"], ..MESSAGE };
const TASK: FusionShape = FusionShape {
    nulls: &["artifacts", "history", "metadata"],
    inner: &[("status", &STATUS), ("artifacts", &ARTIFACT), ("history", &MESSAGE)],
    ..PLAIN
};
const UPDATE: FusionShape = FusionShape { inner: &[("status", &STATUS), ("artifact", &ARTIFACT)], ..PLAIN };

/// Rewrites a response in Fusion's shape. `response` is valid A2A 0.3. If its request had no `id`, it takes its task's,
/// which is what a client polls with.
pub fn reshape(response: &str, method: Option<&str>) -> serde_json::Result<String> {
    let mut response: Members = serde_json::from_str(response)?;
    if let Some(result) = response.get("result")
        && let Ok(mut result) = serde_json::from_str::<Members>(result.get())
    {
        let is_task = result.get("kind").is_some_and(|kind| kind.get() == r#""task""#);
        if let Some(task_id) = result.get(if is_task { "id" } else { "taskId" })
            && response.get("id").is_none_or(|id| id.get() == "null")
        {
            response.insert("id".into(), task_id.clone());
        }
        let shape = if is_task { TASK } else { UPDATE };
        shape.fill(&mut result)?;
        response.insert("result".into(), to_raw_value(&result)?);
    }
    response.insert("method".into(), to_raw_value(&method)?);
    FusionShape { nulls: &["result", "error"], ..PLAIN }.fill(&mut response)?;
    serde_json::to_string(&response)
}

impl FusionShape {
    fn fill(&self, object: &mut Members) -> serde_json::Result<()> {
        for (name, shape) in self.inner {
            if let Some(value) = object.get_mut(*name) {
                *value = shape.filled(value)?;
            }
        }
        for (names, empty) in [(self.nulls, RawValue::NULL), (self.falses, RawValue::FALSE)] {
            for name in names {
                object.entry((*name).into()).or_insert_with(|| empty.to_owned());
            }
        }
        if let Some(kind) = object.get("kind").filter(|_| self.repeats_kind_as_type) {
            object.insert("type".into(), kind.clone());
        }
        Ok(())
    }

    fn filled(&self, value: &RawValue) -> serde_json::Result<Box<RawValue>> {
        if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(value.get()) {
            return to_raw_value(&items.into_iter().map(|item| self.filled(item)).collect::<Result<Vec<_>, _>>()?);
        }
        let mut object = serde_json::from_str(value.get())?;
        self.fill(&mut object)?;
        to_raw_value(&object)
    }
}
