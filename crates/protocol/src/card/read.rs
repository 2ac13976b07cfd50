//! Reads a remote's card of any generation. A member of the wrong type counts as missing: a flaw in one corner of a
//! card must not cost the rest.

use serde_json::Value;

use crate::{AgentCard, Binding, Capabilities, Extension, Interface, Json, Malformed, Provider, Skill, Version, json};

impl AgentCard {
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let card: Value = json::read(bytes)?;
        let is_a_card = ["url", "supportedInterfaces", "skills", "capabilities"].iter().any(|key| !card[key].is_null());
        let name = text(&card["name"]).filter(|_| is_a_card).ok_or_else(|| Malformed::Field {
            field: "name".into(),
            problem: "an agent card has a name, and an address, skills or capabilities".into(),
        })?;
        let capabilities = &card["capabilities"];
        Ok(Self {
            name,
            description: text(&card["description"]).unwrap_or_default(),
            version: text(&card["version"]).unwrap_or_default(),
            provider: provider(&card["provider"]),
            icon_url: text(&card["iconUrl"]),
            documentation_url: text(&card["documentationUrl"]),
            interfaces: interfaces(&card),
            capabilities: Capabilities {
                streaming: capabilities["streaming"] == true,
                push_notifications: capabilities["pushNotifications"] == true,
                extensions: list(&capabilities["extensions"], extension),
            },
            default_input_modes: list(&card["defaultInputModes"], media_type),
            default_output_modes: list(&card["defaultOutputModes"], media_type),
            skills: list(&card["skills"], skill),
            oauth: None,
            grpc: None,
        })
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn list<T>(value: &Value, item: impl Fn(&Value) -> Option<T>) -> Vec<T> {
    value.as_array().into_iter().flatten().filter_map(item).collect()
}

/// Early cards name modes by a word instead of a media type.
fn media_type(value: &Value) -> Option<String> {
    let mode = text(value)?;
    Some(match mode.as_str() {
        "text" => "text/plain".into(),
        "data" | "json" => "application/json".into(),
        "file" => "application/octet-stream".into(),
        "image" | "audio" | "video" => format!("{mode}/*"),
        _ => mode,
    })
}

fn provider(value: &Value) -> Option<Provider> {
    Some(Provider { organization: text(&value["organization"])?, url: text(&value["url"])? })
}

/// Those that Postern can speak to: 1.0's list first, then 0.3's main address and its list.
fn interfaces(card: &Value) -> Vec<Interface> {
    let stated = &card["protocolVersion"];
    let mut all = list(&card["supportedInterfaces"], |entry| {
        let binding = entry.get("protocolBinding").unwrap_or(&entry["transport"]);
        interface(entry, binding, &entry["protocolVersion"])
    });
    // A card with only `url` is older than 1.0, whether or not it says so.
    let legacy_version = if stated.is_null() { &Value::from("0.3") } else { stated };
    let main = interface(card, &card["preferredTransport"], legacy_version);
    let additional = list(&card["additionalInterfaces"], |entry| interface(entry, &entry["transport"], legacy_version));
    for legacy in main.into_iter().chain(additional) {
        let is_the_same = |known: &&mut Interface| {
            (&known.url, known.binding) == (&legacy.url, legacy.binding)
                && known.version.or(legacy.version) == legacy.version
        };
        match all.iter_mut().find(is_the_same) {
            Some(known) => known.version = known.version.or(legacy.version),
            None => all.push(legacy),
        }
    }
    all
}

fn interface(entry: &Value, binding: &Value, version: &Value) -> Option<Interface> {
    let version = match text(version) {
        Some(number) => Some(Version::from_header(&number)?),
        None => None,
    };
    let letters = text(binding).unwrap_or_default().replace(|sign: char| !sign.is_alphabetic(), "");
    let binding = match letters.to_ascii_uppercase().trim_start_matches("TRANSPORTPROTOCOL") {
        "" | "JSONRPC" | "JSONRPCHTTP" | "HTTPJSONRPC" => Binding::JsonRpc,
        "HTTPJSON" | "REST" | "HTTPREST" | "RESTJSON" | "HTTP" | "HTTPS" => Binding::HttpJson,
        _ => return None,
    };
    Some(Interface { url: text(&entry["url"])?, binding, version, tenant: text(&entry["tenant"]) })
}

fn extension(value: &Value) -> Option<Extension> {
    let params = value["params"].as_object().into_iter().flatten();
    Some(Extension {
        uri: text(&value["uri"])?,
        description: text(&value["description"]).unwrap_or_default(),
        required: value["required"] == true,
        // serde_json keeps one member name for itself, and will not carry an object that starts with it.
        params: params.filter_map(|(key, value)| Some((key.clone(), Json::parse(&value.to_string()).ok()?))).collect(),
    })
}

fn skill(value: &Value) -> Option<Skill> {
    let name = text(&value["name"]).or_else(|| text(&value["id"]))?;
    let id = text(&value["id"]).unwrap_or_else(|| name.clone());
    let mut tags = list(&value["tags"], text);
    if tags.is_empty() {
        tags.push(id.clone());
    }
    Some(Skill {
        description: text(&value["description"]).unwrap_or_else(|| name.clone()),
        examples: list(&value["examples"], text),
        input_modes: list(&value["inputModes"], media_type),
        output_modes: list(&value["outputModes"], media_type),
        id,
        name,
        tags,
    })
}
