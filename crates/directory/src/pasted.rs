//! YAML or TOML that was copied from a web page or a chat.

const NO_BREAK_SPACE: char = '\u{a0}';

/// Returns `text` without a Markdown fence, and with plain spaces in its indentation and after its keys. A no-break
/// space there cannot be seen, and YAML would take it for part of a key. Values and the numbers of lines stay as they
/// are.
pub fn tidy_pasted(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    text.split(['\n', '\r']).map(tidy_line).collect::<Vec<_>>().join("\n")
}

fn tidy_line(line: &str) -> String {
    if line.starts_with("```") {
        return String::new();
    }
    let indented = line.trim_start_matches([' ', NO_BREAK_SPACE, '-']);
    let after_key =
        indented.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || "_-.<".contains(letter));
    let value = match after_key.trim_start().strip_prefix([':', '=']) {
        Some(rest) => rest.trim_start(),
        None => indented,
    };
    line[..line.len() - value.len()].replace(NO_BREAK_SPACE, " ") + value
}

#[cfg(test)]
mod tests {
    use super::tidy_pasted;

    #[test]
    fn only_what_is_layout_changes() {
        for (pasted, tidy) in [
            ("```yaml\r\na: 1\r\n```\r\n", "\na: 1\n\n"),
            ("a:\r~~-~b:~10~km", "a:\n  - b: 10~km"),
            ("~ -~Mr~X", "  - Mr~X"),
            ("- <<:~*first", "- <<: *first"),
            ("a.b~=~\"x~y\"", "a.b = \"x~y\""),
            ("a: |\n  ```\n", "a: |\n  ```\n"),
        ] {
            assert_eq!(tidy_pasted(&pasted.replace('~', "\u{a0}")), tidy.replace('~', "\u{a0}"));
        }
    }
}
