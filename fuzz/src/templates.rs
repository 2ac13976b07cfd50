//! `template.yaml`.

use crate::borrowed::template::parse_template;

/// A template reads the same as Windows saves it.
pub fn template(input: &str) {
    let read = parse_template(input).ok();
    if !input.contains(['\r', '\u{feff}']) {
        assert_eq!(parse_template(&format!("\u{feff}{}", input.replace('\n', "\r\n"))).ok(), read);
    }
}
