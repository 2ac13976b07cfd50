//! What a remote's card says about the agent, less everything that says where the agent is.

use postern_domain::{Extension, Profile, Skill};
use postern_protocol::{AgentCard, DEDUP_EXTENSION};
use url::Url;

const MAX_LINK_BYTES: usize = 2048;
/// Top-level names that only a private network resolves.
const PRIVATE_DOMAINS: [&str; 10] =
    ["localhost", "local", "localdomain", "internal", "intranet", "lan", "corp", "home", "arpa", "svc"];

pub(super) fn profile(mut card: AgentCard, registered: &Url) -> Profile {
    let origin = registered.origin().ascii_serialization();
    for text in card.skills.iter_mut().map(|skill| &mut skill.description).chain([&mut card.description]) {
        *text = text.replace(&origin, "[hidden]");
    }
    // Whether we deduplicate is for our own card to say.
    let extensions = card.capabilities.extensions.into_iter().filter(|extension| extension.uri != DEDUP_EXTENSION);
    Profile {
        display_name: card.name,
        description: card.description,
        version: card.version,
        skills: card.skills.into_iter().map(skill).collect(),
        input_modes: card.default_input_modes,
        output_modes: card.default_output_modes,
        extensions: extensions.map(extension).collect(),
        icon_url: card.icon_url.and_then(|link| public_link(&link, registered)),
        documentation_url: card.documentation_url.and_then(|link| public_link(&link, registered)),
    }
}

/// `link`, if strangers could follow it and it does not tell them where the remote is.
fn public_link(link: &str, registered: &Url) -> Option<String> {
    let url = Url::parse(link).ok()?;
    let (_, top_level) = url.domain()?.trim_end_matches('.').rsplit_once('.')?;
    let is_public = matches!(url.scheme(), "http" | "https")
        && !PRIVATE_DOMAINS.contains(&top_level)
        && url.host() != registered.host()
        && (url.username(), url.password()) == ("", None)
        && url.as_str().len() <= MAX_LINK_BYTES;
    is_public.then(|| url.into())
}

fn skill(skill: postern_protocol::Skill) -> Skill {
    let postern_protocol::Skill { id, name, description, tags, examples, input_modes, output_modes } = skill;
    Skill { id, name, description, tags, examples, input_modes, output_modes }
}

fn extension(extension: postern_protocol::Extension) -> Extension {
    let postern_protocol::Extension { uri, description, required, params } = extension;
    Extension {
        uri,
        description: Some(description).filter(|text| !text.is_empty()),
        required,
        params: serde_json::to_string(&params).ok().filter(|_| !params.is_empty()),
    }
}

#[cfg(test)]
mod tests {
    use super::public_link;

    #[test]
    fn only_a_public_link_to_another_host_is_passed_on() {
        let passed = |link| public_link(link, &"https://agent.partner.example/a2a".parse().unwrap());
        assert_eq!(passed("https://partner.example/icon.png").unwrap(), "https://partner.example/icon.png");
        for link in [
            "https://agent.partner.example/docs",
            "http://localhost:8000/docs",
            "http://wiki/agent",
            "https://wiki.acme.internal./agent",
            "http://10.0.0.7/icon.png",
            "http://[::1]/icon.png",
            "https://me:secret@partner.example/",
            "javascript://partner.example/",
            "/icon.png",
        ] {
            assert_eq!(passed(link), None, "{link}");
        }
    }
}
