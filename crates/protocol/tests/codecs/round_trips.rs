//! Whatever is written, in either generation, reads back the same.

use chrono::DateTime;
use postern_protocol::{
    Artifact, ArtifactUpdate, Binding, Content, Json, Message, Metadata, Part, Reply, Request, Role, StatusUpdate,
    StreamEvent, Task, TaskState, TaskStatus, Version,
    client::{self, Call, Outgoing, Route},
    jsonrpc, read, rest,
};
use proptest::{
    collection::vec,
    option,
    prelude::{Just, Strategy, any},
    prop_assert, prop_assert_eq, prop_oneof, proptest,
    sample::select,
    test_runner::{Config, RngSeed},
};

fn text() -> impl Strategy<Value = String> {
    let awkward = ['a', 'Z', ' ', '"', '\\', '\n', '\r', '\0', '{', ']', '/', ':', '%', 'é', '😀'];
    vec(select(awkward.to_vec()), 0..6).prop_map(String::from_iter)
}

fn id() -> impl Strategy<Value = String> {
    text().prop_map(|text| format!("id{}", text.replace('\0', "")))
}

/// JSON text with loose white space, and numbers that a double would change.
fn json_text() -> impl Strategy<Value = String> {
    let quoted = || text().prop_map(|text| serde_json::Value::from(text).to_string());
    let literals = ["null", "true", "1", "1.0", "-0", "1e400", "9007199254740993", "0.10000000000000000001"];
    prop_oneof![select(literals.to_vec()).prop_map(String::from), quoted()].prop_recursive(2, 6, 3, move |inner| {
        let member = (quoted(), inner.clone()).prop_map(|(key, value)| format!("{key} :\t{value}"));
        prop_oneof![
            vec(inner, 0..3).prop_map(|items| format!("[ {} ]", items.join(",\n"))),
            vec(member, 0..3).prop_map(|members| format!("{{\r\n{}}}", members.join(", "))),
        ]
    })
}

fn json() -> impl Strategy<Value = Json> {
    json_text().prop_map(|text| Json::parse(&text).expect("valid JSON"))
}

fn metadata() -> impl Strategy<Value = Metadata> {
    vec((text(), json()), 0..2).prop_map(Metadata::from_iter)
}

fn part(version: Version) -> impl Strategy<Value = Part> {
    let content = prop_oneof![
        text().prop_map(Content::Text),
        select(vec!["", "YQ==", "YWI=", "+/+/"]).prop_map(|base64| Content::Bytes(base64.into())),
        text().prop_map(Content::Url),
        json().prop_map(Content::Data),
    ];
    (content, option::of(text()), option::of(text()), metadata()).prop_map(
        move |(content, filename, media_type, metadata)| match (version, &content) {
            // 0.3 has a name and a media type only for files.
            (Version::V03, Content::Text(_) | Content::Data(_)) => Part { metadata, ..content.into() },
            _ => Part { content, filename, media_type, metadata },
        },
    )
}

fn message(version: Version) -> impl Strategy<Value = Message> {
    let ids = (id(), option::of(id()), option::of(id()), vec(id(), 0..2));
    (ids, select(vec![Role::User, Role::Agent]), vec(part(version), 1..3), metadata(), vec(id(), 0..2))
        .prop_map(|((message_id, context_id, task_id, reference_task_ids), role, parts, metadata, extensions)| {
            Message { message_id, role, parts, context_id, task_id, metadata, extensions, reference_task_ids }
        })
        .boxed()
}

fn artifact(version: Version) -> impl Strategy<Value = Artifact> {
    (id(), vec(part(version), 1..3), option::of(text()), option::of(text()), metadata(), vec(id(), 0..2))
        .prop_map(|(artifact_id, parts, name, description, metadata, extensions)| Artifact {
            artifact_id,
            parts,
            name,
            description,
            metadata,
            extensions,
        })
        .boxed()
}

fn status(version: Version) -> impl Strategy<Value = TaskStatus> {
    let time = (0..i64::MAX).prop_map(DateTime::from_timestamp_nanos);
    (select(TaskState::ALL.to_vec()), option::of(message(version)), option::of(time))
        .prop_map(|(state, message, timestamp)| TaskStatus { state, message, timestamp })
}

fn event(version: Version) -> impl Strategy<Value = StreamEvent> {
    let common = || (id(), id(), metadata());
    prop_oneof![
        message(version).prop_map(StreamEvent::Message),
        (common(), status(version), vec(artifact(version), 0..2), vec(message(version), 0..2)).prop_map(
            |((id, context_id, metadata), status, artifacts, history)| {
                StreamEvent::Task(Task { id, context_id, status, artifacts, history, metadata })
            }
        ),
        (common(), status(version)).prop_map(|((task_id, context_id, metadata), status)| {
            StreamEvent::Status(StatusUpdate { task_id, context_id, status, metadata })
        }),
        (common(), artifact(version), any::<(bool, bool)>()).prop_map(
            |((task_id, context_id, metadata), artifact, (append, last_chunk))| {
                StreamEvent::Artifact(ArtifactUpdate { task_id, context_id, artifact, append, last_chunk, metadata })
            }
        ),
    ]
}

fn in_either_version<S: Strategy + 'static>(of: fn(Version) -> S) -> impl Strategy<Value = (Version, S::Value)> {
    prop_oneof![(Just(Version::V1), of(Version::V1)), (Just(Version::V03), of(Version::V03))]
}

/// What our own server makes of our own client's call.
fn received(call: Call<'_>, binding: Binding, version: Version) -> Request {
    let route = Route { url: "https://agent.test/a2a/".parse().expect("a URL"), binding, version, tenant: None };
    let sent = call.encode(&route);
    let request = match binding {
        Binding::JsonRpc => jsonrpc::read_request(&sent.body).1,
        Binding::HttpJson => rest::read_request(&sent.method, &sent.url.path()["/a2a".len()..], "", &sent.body),
    };
    request.expect("a valid request")
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_event_survives_its_generation_on_one_line((version, event) in in_either_version(event)) {
        let written = serde_json::to_string(&version.encode(&event))?;
        prop_assert!(!written.contains(['\n', '\r']));
        prop_assert_eq!(read::<StreamEvent>(written.as_bytes())?, event);
    }

    #[test]
    fn an_event_survives_translation_there_and_back(event in event(Version::V03)) {
        let original = serde_json::to_vec(&event)?;
        let old = serde_json::to_vec(&Version::V03.encode(&read::<StreamEvent>(&original)?))?;
        prop_assert_eq!(serde_json::to_vec(&read::<StreamEvent>(&old)?)?, original);
    }

    #[test]
    fn a_client_reads_what_a_server_answers(event in event(Version::V1)) {
        let reply = Reply::Event(event.clone());
        prop_assert_eq!(&client::read_reply(Binding::HttpJson, rest::success(&reply).as_bytes())?, &event);
        prop_assert_eq!(&client::read_reply(Binding::JsonRpc, jsonrpc::Exchange::default().success(&reply).as_bytes())?, &event);
    }

    #[test]
    fn a_server_reads_what_a_client_sends((version, message) in in_either_version(message), metadata in metadata()) {
        let call = Call::Send(Outgoing { message: &message, metadata: &metadata, accepted_output_modes: &[] });
        let Request::Send(send) = received(call, Binding::JsonRpc, version) else { panic!("not a send") };
        prop_assert_eq!((&send.message, &send.metadata, send.blocking), (&message, &metadata, Some(false)));
    }

    #[test]
    fn a_task_id_survives_a_path(task_id in id()) {
        // No URL holds a line break.
        let task_id = task_id.replace(['\n', '\r'], "");
        let request = received(Call::Cancel(&task_id), Binding::HttpJson, Version::V1);
        prop_assert_eq!(request, Request::Cancel { task_id });
    }

    #[test]
    fn a_damaged_document_is_read_or_refused_in_few_words(event in event(Version::V1), at: usize, byte: u8) {
        let mut bytes = serde_json::to_vec(&event)?;
        let at = at % bytes.len();
        bytes[at] = byte;
        prop_assert!(read::<StreamEvent>(&bytes).err().is_none_or(|error| error.to_string().len() < 400));
        prop_assert!(read::<StreamEvent>(&bytes[..at]).is_err());
    }
}
