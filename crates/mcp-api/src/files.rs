//! Files: those that a model sends, and the images that it is shown.

use postern_protocol::{Content, Part};
use rmcp::model::ContentBlock;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::error::ToolError;

/// The formats that the common models all take.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// For one result, in base64. Clients refuse results of more than a megabyte.
const MAX_IMAGE_BYTES: usize = 900_000;
const MAX_IMAGES: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct File {
    /// Such as `report.pdf`.
    name: Option<String>,
    /// Such as `application/pdf`.
    media_type: Option<String>,
    /// The content, in base64. Give this or `url`.
    bytes: Option<String>,
    /// Where the recipient can fetch the file.
    url: Option<String>,
}

pub(crate) fn parts(files: Vec<File>) -> Result<Vec<Part>, ToolError> {
    let part = |(index, File { name, media_type, bytes, url })| {
        let invalid = |problem| ToolError::invalid(format!("`files[{index}]`: {problem}"));
        let part = match (bytes, url) {
            // The protocol's reader takes each way of writing base64.
            (Some(bytes), None) => postern_protocol::read(json!({"raw": bytes}).to_string().as_bytes())
                .map_err(|_| invalid("`bytes` must be in base64"))?,
            (None, Some(url)) => Part::from(Content::Url(url)),
            _ => return Err(invalid("give either `bytes` or `url`")),
        };
        Ok(Part { filename: name, media_type, ..part })
    };
    files.into_iter().enumerate().map(part).collect()
}

/// A file that a model can look at.
pub(crate) struct Image {
    base64: String,
    media_type: &'static str,
}

impl Image {
    pub fn of(part: &Part) -> Option<Self> {
        let Content::Bytes(base64) = &part.content else { return None };
        let stated = part.media_type.as_deref()?;
        let media_type = IMAGE_TYPES.into_iter().find(|known| known.eq_ignore_ascii_case(stated))?;
        (1..=MAX_IMAGE_BYTES).contains(&base64.len()).then(|| Self { base64: base64.clone(), media_type })
    }
}

/// Makes content blocks of as many of `images` as one result has room for.
pub(crate) fn blocks(images: Vec<Image>) -> Vec<ContentBlock> {
    let mut room = MAX_IMAGE_BYTES;
    let fitting =
        images.into_iter().filter(|image| room.checked_sub(image.base64.len()).map(|left| room = left).is_some());
    fitting.take(MAX_IMAGES).map(|image| ContentBlock::image(image.base64, image.media_type)).collect()
}
