//! What an agent's card shows: its description, template and remote's card, with every blank filled in.

use std::collections::{HashMap, HashSet};

use postern_domain::{AgentName, Profile, Skill};

use crate::AgentSpec;

const DEFAULT_VERSION: &str = "1.0.0";
const DEFAULT_MODES: [&str; 2] = ["text/plain", "application/json"];

/// A template replaces what the remote says about itself, but for a description that it leaves out. Modes and
/// extensions stay the remote's, since it is the one that must understand the messages.
pub(crate) fn compose(name: &AgentName, spec: &AgentSpec) -> Profile {
    let remote = spec.remote.as_ref().and_then(|remote| remote.profile.clone()).unwrap_or_default();
    let published = spec.template.clone().unwrap_or_else(|| Profile { display_name: String::new(), ..remote.clone() });

    let descriptions = [spec.description.clone().unwrap_or_default(), published.description, remote.description];
    let profile = Profile {
        description: descriptions.into_iter().find_map(filled).unwrap_or_default(),
        input_modes: remote.input_modes,
        output_modes: remote.output_modes,
        extensions: remote.extensions,
        icon_url: remote.icon_url,
        documentation_url: remote.documentation_url,
        ..published
    };
    complete_profile(name.as_str(), profile)
}

/// Returns `profile` with all that a valid card needs, made from `name` where it is missing, and with no mode twice.
pub fn complete_profile(name: &str, mut profile: Profile) -> Profile {
    let display_name = filled(profile.display_name).unwrap_or_else(|| name.into());
    let description = filled(profile.description).unwrap_or_else(|| format!("The {display_name} agent."));
    if profile.skills.is_empty() {
        let (id, name, description) = (name.into(), display_name.clone(), description.clone());
        profile.skills.push(Skill { id, name, description, ..Skill::default() });
    }
    profile.skills.iter_mut().for_each(complete);
    make_ids_unique(&mut profile.skills);
    for modes in [&mut profile.input_modes, &mut profile.output_modes] {
        drop_repeats(modes);
        if modes.is_empty() {
            *modes = DEFAULT_MODES.map(String::from).into();
        }
    }
    let version = filled(profile.version).unwrap_or_else(|| DEFAULT_VERSION.into());
    Profile { display_name, description, version, ..profile }
}

fn drop_repeats(modes: &mut Vec<String>) {
    let mut seen = HashSet::new();
    modes.retain(|mode| seen.insert(mode.to_ascii_lowercase()));
}

fn filled(text: String) -> Option<String> {
    (!text.trim().is_empty()).then_some(text)
}

/// Makes whatever a skill lacks from its name.
fn complete(skill: &mut Skill) {
    if skill.name.is_empty() {
        skill.name = filled(skill.id.clone()).unwrap_or_else(|| "skill".into());
    }
    let mut words: Vec<_> = skill
        .name
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect();
    if words.is_empty() {
        words.push("skill".into());
    }
    if skill.id.is_empty() {
        skill.id = words.join("-");
    }
    if skill.description.is_empty() {
        skill.description = skill.name.replace(['-', '_'], " ");
    }
    if skill.tags.is_empty() {
        skill.tags = words;
    }
    drop_repeats(&mut skill.input_modes);
    drop_repeats(&mut skill.output_modes);
}

fn make_ids_unique(skills: &mut [Skill]) {
    let mut taken = HashSet::new();
    let mut last_numbers = HashMap::new();
    for skill in skills {
        let wanted = skill.id.clone();
        let number = last_numbers.entry(wanted.clone()).or_insert(1);
        while !taken.insert(skill.id.clone()) {
            *number += 1;
            skill.id = format!("{wanted}-{number}");
        }
    }
}

#[cfg(test)]
mod tests {
    use postern_domain::{Profile, Remote, RemoteAuth, Skill};

    use super::compose;
    use crate::{AgentSpec, parse_template};

    fn profile(description: Option<&str>, template: Option<&str>, remote: Option<Profile>) -> Profile {
        let url = "https://partner.test".parse().unwrap();
        let spec = AgentSpec {
            description: description.map(String::from),
            template: template.map(|text| parse_template(text).unwrap()),
            remote: Some(Remote {
                url,
                card_url: None,
                auth: RemoteAuth::None,
                options: Default::default(),
                card: None,
                profile: remote,
            }),
            ..AgentSpec::owned_by("ada@example.test".parse().unwrap())
        };
        compose(&"scout".parse().unwrap(), &spec)
    }

    #[test]
    fn an_agent_that_says_nothing_still_fills_a_card() {
        for template in [None, Some(""), Some("skills: []\ndescription: ' '")] {
            let card = profile(None, template, None);
            assert_eq!([&card.display_name, &card.description, &card.version], ["scout", "The scout agent.", "1.0.0"]);
            assert_eq!((card.skills[0].id.as_str(), &card.skills[0].tags[..]), ("scout", &["scout".to_owned()][..]));
            assert!(!card.input_modes.is_empty() && !card.output_modes.is_empty());
        }
    }

    #[test]
    fn a_skills_blanks_are_made_from_its_name_and_its_id_is_unique() {
        let card =
            profile(None, Some("capabilities: [Weekly_Digest, weekly digest, weekly-digest-2, '?', 翻訳]"), None);
        let ids: Vec<_> = card.skills.iter().map(|skill| skill.id.as_str()).collect();
        assert_eq!(ids, ["weekly-digest", "weekly-digest-2", "weekly-digest-2-2", "skill", "翻訳"]);
        assert_eq!(card.skills[0].description, "Weekly Digest");
        assert_eq!(card.skills[0].tags, ["weekly", "digest"]);
    }

    #[test]
    fn a_description_comes_before_a_template_and_a_template_before_the_remote() {
        let remote = Profile {
            description: "theirs".into(),
            skills: vec![Skill { id: "inner".into(), ..Skill::default() }],
            input_modes: vec!["image/png".into()],
            ..Profile::default()
        };
        for (description, template, shown, skill) in [
            (None, None, "theirs", "inner"),
            (None, Some("skills: [own]"), "theirs", "own"),
            (None, Some("description: template's"), "template's", "scout"),
            (Some("by hand"), Some("description: template's"), "by hand", "scout"),
        ] {
            let card = profile(description, template, Some(remote.clone()));
            assert_eq!((card.description.as_str(), card.skills[0].id.as_str()), (shown, skill));
            assert_eq!(card.input_modes, ["image/png"]);
        }
    }
}
