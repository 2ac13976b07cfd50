//! Reads a `template.yaml`. Only the keys named here are taken from it: real templates also hold credentials.

use std::{collections::BTreeMap, fmt};

use postern_domain::{Profile, Skill};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeOwned, IgnoredAny, MapAccess, Visitor, value::MapAccessDeserializer},
};

use crate::tidy_pasted;

/// Of the text, and of what it may grow to by repeating itself. Other gateways refuse a card beyond this.
const MAX_BYTES: usize = 256 * 1024;

/// The top-level keys that are read.
const KEYS: [&str; 8] =
    ["name", "display_name", "description", "tagline", "version", "skills", "capabilities", "use_cases"];

/// Why a template could not be read.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TemplateError {
    #[error("the template is larger than {} KiB, counting whatever it repeats", MAX_BYTES / 1024)]
    TooLarge,
    /// Holds the cause, with its line and column.
    #[error("the template cannot be read: {0}")]
    Broken(String),
}

#[derive(Default, Deserialize)]
struct Template {
    name: Text,
    display_name: Text,
    description: Text,
    tagline: Text,
    version: Text,
    skills: Option<Vec<ListedSkill>>,
}

/// A template's capabilities, read apart and only where they are used: beside `skills` these keys may hold anything.
#[derive(Default, Deserialize)]
struct Capabilities {
    capabilities: Texts,
}

#[derive(Default, Deserialize)]
struct UseCases {
    use_cases: Texts,
}

/// Any scalar as it was written, so that `1.10` is not taken for a number.
type Text = Option<String>;
type Texts = Option<Vec<Text>>;

#[derive(Deserialize)]
struct SkillKeys {
    id: Text,
    name: Text,
    description: Text,
    tags: Texts,
    examples: Texts,
}

/// A mapping, or just a name.
struct ListedSkill(Skill);

/// A template or one of its skills, as it is written back.
#[derive(Default, Serialize)]
struct Written<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    id: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    version: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tags: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    examples: &'a [String],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skills: Vec<Self>,
}

/// A template that publishes `profile`, and holds nothing else.
pub fn write_template(profile: &Profile) -> String {
    let Profile { display_name: name, description, version, skills, .. } = profile;
    let skills = skills.iter().map(|Skill { id, name, description, tags, examples, .. }| Written {
        id,
        name,
        description,
        tags,
        examples,
        ..Written::default()
    });
    let template = Written { name, description, version, skills: skills.collect(), ..Written::default() };
    let options = serde_saphyr::ser_options! { compact_list_indent: false };
    serde_saphyr::to_string_with_options(&template, options).unwrap_or_default()
}

/// Why a text that can be read as a template is probably not the one that was meant. Quotes keys, and never a value.
pub fn template_warnings(text: &str) -> Vec<String> {
    let Ok(profile) = parse_template(text) else { return Vec::new() };
    let keys: BTreeMap<String, IgnoredAny> = read(&tidy_pasted(text)).unwrap_or_default();
    let ignored: Vec<_> = keys.keys().filter(|key| !KEYS.contains(&key.as_str()) && *key != "credentials").collect();
    let misspelling = |key: &&String| {
        let meant = KEYS.into_iter().find(|meant| resembles(key, meant) && !keys.contains_key(*meant))?;
        Some(format!("the template's `{key}` is ignored; write `{meant}`"))
    };
    let mut warnings: Vec<_> = ignored.iter().filter_map(misspelling).take(KEYS.len()).collect();
    if let Some(key) = ignored.first().filter(|_| warnings.is_empty())
        && profile.skills.is_empty()
        && profile.description.is_empty()
    {
        let lack = "the template has neither `skills` nor a `description`";
        warnings.push(format!("{lack}, and its `{key:.60}` is ignored; is it the right file?"));
    }
    warnings
}

/// Whether two keys differ only in letter case, separators, doubled letters or a closing `s`.
fn resembles(key: &str, other: &str) -> bool {
    let outline = |key: &str| {
        let key = key.to_ascii_lowercase();
        let mut letters: Vec<_> = key.trim_end_matches('s').chars().filter(|letter| !" -_".contains(*letter)).collect();
        letters.dedup();
        letters
    };
    outline(key) == outline(other)
}

/// What the template leaves out is left empty.
pub fn parse_template(text: &str) -> Result<Profile, TemplateError> {
    if text.len() > MAX_BYTES {
        return Err(TemplateError::TooLarge);
    }
    let text = tidy_pasted(text);
    let template: Template = read(&text)?;

    let mut skills: Vec<_> = template.skills.into_iter().flatten().map(|ListedSkill(skill)| skill).collect();
    if skills.is_empty() {
        skills = from_capabilities(&text)?;
    }
    Ok(Profile {
        display_name: first([template.display_name, template.name]),
        description: first([template.description, template.tagline]),
        version: first([template.version]),
        skills,
        ..Profile::default()
    })
}

fn read<T: DeserializeOwned + Default>(text: &str) -> Result<T, TemplateError> {
    let options = serde_saphyr::options! {
        // A snippet would quote the neighbouring lines, which may be credentials.
        with_snippet: false,
        // Whatever the ignored keys hold, it must not fail the template.
        reject_unsupported_tags: false,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! { max_total_scalar_bytes: MAX_BYTES },
    };
    let keys: Option<T> = serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| TemplateError::Broken(error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))?;
    Ok(keys.unwrap_or_default())
}

fn from_capabilities(text: &str) -> Result<Vec<Skill>, TemplateError> {
    let names = texts(read::<Capabilities>(text)?.capabilities);
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let use_cases = texts(read::<UseCases>(text)?.use_cases);
    if names.len() * use_cases.iter().map(String::len).sum::<usize>() > MAX_BYTES {
        return Err(TemplateError::TooLarge);
    }
    Ok(names.into_iter().map(|name| Skill { name, examples: use_cases.clone(), ..Skill::default() }).collect())
}

fn present(text: Text) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn first<const N: usize>(choices: [Text; N]) -> String {
    choices.into_iter().find_map(present).unwrap_or_default()
}

fn texts(list: Texts) -> Vec<String> {
    list.into_iter().flatten().filter_map(present).collect()
}

impl<'de> Deserialize<'de> for ListedSkill {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SkillVisitor).map(Self)
    }
}

struct SkillVisitor;

impl<'de> Visitor<'de> for SkillVisitor {
    type Value = Skill;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a skill with a `name`")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Skill, E> {
        Ok(Skill { name: name.trim().into(), ..Skill::default() })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Skill, A::Error> {
        let keys = SkillKeys::deserialize(MapAccessDeserializer::new(map))?;
        let skill = Skill {
            id: first([keys.id]),
            name: first([keys.name]),
            description: first([keys.description]),
            tags: texts(keys.tags),
            examples: texts(keys.examples),
            ..Skill::default()
        };
        if skill.name.is_empty() && skill.id.is_empty() { Err(de::Error::missing_field("name")) } else { Ok(skill) }
    }
}

#[cfg(test)]
mod tests {
    use super::{MAX_BYTES, TemplateError, parse_template, template_warnings, write_template};

    const TEMPLATE: &str = "\
name: market-scout
display_name: Market Scout
version: 1.10
description: |
  Tracks competitors.
  And prices.
skills:
  - name: weekly-digest
    tags: [news, 2026, no]
    examples: [What happened?]
  - price-watch
credentials: {CRM_TOKEN: !secret never-published}
resources: {cpu: 2, limits: [{memory: .inf}], 1: one}
";

    #[test]
    fn only_the_named_keys_are_taken_and_scalars_stay_as_written() {
        let profile = parse_template(TEMPLATE).unwrap();
        assert_eq!([&profile.display_name, &profile.version], ["Market Scout", "1.10"]);
        assert_eq!(profile.description, "Tracks competitors.\nAnd prices.");
        assert_eq!(profile.skills[0].tags, ["news", "2026", "no"]);
        assert_eq!(profile.skills[1].name, "price-watch");
        assert!(!format!("{profile:?}").contains("never-published"));
    }

    #[test]
    fn a_written_template_publishes_the_same_and_nothing_else() {
        let long = format!("description: {}", "many  words # ".repeat(40).replace('#', "-"));
        let odd = "name: 'no'\nversion: '~'\ndescription: \"a: b\\n```\\n  c\"\nskills: ['1', 'null', '- x', '@y']";
        for text in [TEMPLATE, &long, odd, ""] {
            let profile = parse_template(text).unwrap();
            let written = write_template(&profile);
            assert_eq!(parse_template(&written).unwrap(), profile, "{written}");
            assert!(template_warnings(&written).is_empty() && !written.contains("credentials"), "{written}");
        }
    }

    #[test]
    fn a_misspelt_key_or_another_kind_of_file_gets_a_warning() {
        for (text, warning) in [
            ("description: a\nSkills: [b]", "`Skills` is ignored; write `skills`"),
            ("description: a\nskils: [b]", "write `skills`"),
            ("Display-Name: a\nskills: [b]", "write `display_name`"),
            ("version: '3.8'\nname: shop\nservices: {db: {image: secret}}", "`services` is ignored"),
        ] {
            let warnings = template_warnings(text).concat();
            assert!(warnings.contains(warning) && !warnings.contains("secret"), "{warnings}");
        }
        assert_eq!([TEMPLATE, "name: a\ncredentials: {}"].map(|text| template_warnings(text).len()), [0, 0]);
    }

    #[test]
    fn line_endings_and_a_byte_order_mark_change_nothing() {
        let windows = format!("\u{feff}{}", TEMPLATE.replace('\n', "\r\n"));
        assert_eq!(parse_template(&windows).unwrap(), parse_template(TEMPLATE).unwrap());
    }

    #[test]
    fn indentation_copied_from_a_web_page_loses_no_skill() {
        let pasted = format!("```yaml\n{}```\n", TEMPLATE.replace("  ", "\u{a0}\u{a0}"));
        assert_eq!(parse_template(&pasted).unwrap(), parse_template(TEMPLATE).unwrap());
    }

    #[test]
    fn capabilities_stand_in_for_skills_and_a_tagline_for_a_description() {
        let profile =
            parse_template("name: scout\ntagline: Looks\nskills:\ncapabilities: [a, b]\nuse_cases: [Try]").unwrap();
        assert_eq!([&profile.display_name, &profile.description], ["scout", "Looks"]);
        let skills: Vec<_> = profile.skills.iter().map(|skill| [&skill.name, &skill.examples[0]]).collect();
        assert_eq!(skills, [["a", "Try"], ["b", "Try"]]);
    }

    #[test]
    fn beside_skills_the_keys_that_would_stand_in_may_hold_anything() {
        let template = format!("{TEMPLATE}capabilities: {{streaming: true}}\nuse_cases: [{{title: a}}]");
        assert_eq!(parse_template(&template), parse_template(TEMPLATE));
    }

    #[test]
    fn a_broken_template_gets_its_line_and_quotes_no_other() {
        for (fault, line) in [
            ("name: a: b", "line 2"),
            ("name: [a]", "line 2"),
            ("name: a\nname: b", "line 3"),
            ("skills:\n  - description: nameless", "line 3"),
            ("skills:\n  - name: a\n    tags: {a: b}", "line 4"),
        ] {
            let error = parse_template(&format!("token: never-quoted\n{fault}\n")).unwrap_err().to_string();
            assert!(error.contains(line) && !error.contains("never-quoted") && !error.contains("Options"), "{error}");
        }
    }

    #[test]
    fn a_template_cannot_grow_by_repeating_itself() {
        let (long, many) = ("x".repeat(MAX_BYTES / 4), ["a"; 1_000].join(", "));
        let by_use_cases = format!("capabilities: [{many}]\nuse_cases: [{long}]");
        assert_eq!(parse_template(&by_use_cases), Err(TemplateError::TooLarge));
        assert!(parse_template(&format!("long: &a {long}\ncapabilities: [{}]", many.replace('a', "*a"))).is_err());
    }
}
