//! The style sheet, the script, the icon and the typeface, all inside the binary.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::LazyLock,
};

use axum::{
    extract::Path,
    http::header::{CACHE_CONTROL, CONTENT_TYPE},
    response::IntoResponse,
};

use crate::failure::{PageError, PageResult};

const STYLES: &str = concat!(
    include_str!("../assets/base.css"),
    include_str!("../assets/layout.css"),
    include_str!("../assets/controls.css"),
    include_str!("../assets/content.css"),
);

/// Name, type and content.
const ASSETS: [(&str, &str, &[u8]); 5] = [
    ("console.css", "text/css; charset=utf-8", STYLES.as_bytes()),
    ("console.js", "text/javascript; charset=utf-8", include_bytes!("../assets/console.js")),
    ("icon.svg", "image/svg+xml", include_bytes!("../assets/icon.svg")),
    // The style sheet asks for it without a version, so another file needs another name.
    ("inter.woff2", "font/woff2", include_bytes!("../assets/inter.woff2")),
    ("inter-license.txt", "text/plain; charset=utf-8", include_bytes!("../assets/inter-license.txt")),
];

/// Goes into each asset's URL, so that browsers may keep it until it changes.
pub fn version() -> u64 {
    static VERSION: LazyLock<u64> = LazyLock::new(|| BuildHasherDefault::<DefaultHasher>::new().hash_one(ASSETS));
    *VERSION
}

pub async fn serve(Path(wanted): Path<String>) -> PageResult {
    let (_, kind, content) = ASSETS.into_iter().find(|(name, ..)| *name == wanted).ok_or_else(PageError::not_found)?;
    Ok(([(CONTENT_TYPE, kind), (CACHE_CONTROL, "public, max-age=31536000, immutable")], content).into_response())
}
