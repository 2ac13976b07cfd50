//! What an agent says about itself on a card.

use serde::{Deserialize, Serialize};

/// What an agent says about itself on a card. In a template's or a remote's profile, whatever the source leaves out is
/// empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    pub display_name: String,
    pub description: String,
    pub version: String,
    pub skills: Vec<Skill>,
    /// Media types.
    pub input_modes: Vec<String>,
    pub output_modes: Vec<String>,
    pub extensions: Vec<Extension>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub icon_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub documentation_url: Option<String>,
}

/// One thing that an agent says it can do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skill {
    pub id: String,
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    pub examples: Vec<String>,
    /// Empty means the profile's.
    pub input_modes: Vec<String>,
    pub output_modes: Vec<String>,
}

/// An A2A extension that an agent declares.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extension {
    pub uri: String,
    pub description: Option<String>,
    pub required: bool,
    /// A JSON object, as the remote wrote it.
    pub params: Option<String>,
}
