//! What each generation puts on the wire. Each golden file holds the same four events.

use postern_protocol::{StreamEvent, Version, read};

const V1: &str = include_str!("golden/events-1.0.jsonl");
const V03: &str = include_str!("golden/events-0.3.jsonl");

fn translate(lines: &str, version: Version) -> Vec<String> {
    let events = lines.lines().map(|line| read::<StreamEvent>(line.as_bytes()).expect("a valid event"));
    events.map(|event| serde_json::to_string(&version.encode(&event)).expect("serialisable")).collect()
}

#[test]
fn either_generation_is_written_as_either_byte_for_byte() {
    for source in [V1, V03] {
        assert_eq!(translate(source, Version::V1), V1.lines().collect::<Vec<_>>());
        assert_eq!(translate(source, Version::V03), V03.lines().collect::<Vec<_>>());
    }
}
