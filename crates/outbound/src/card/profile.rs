//! What a remote's card says about the agent, less everything that says where the agent is.

use postern_domain::{Extension, Profile, Skill};
use postern_protocol::{AgentCard, DEDUP_EXTENSION};
use url::Url;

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
    }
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
