//! Showing other people's text in a terminal.

/// Returns `text` without the control characters that could move the cursor or retitle the window. Lines and tabs stay.
pub fn plain(text: &str) -> String {
    text.chars().filter(|&character| !character.is_control() || matches!(character, '\n' | '\t')).collect()
}

#[cfg(test)]
mod tests {
    use super::plain;

    #[test]
    fn escape_sequences_lose_their_power() {
        assert_eq!(plain("a\x1b[2J\u{9b}b\r\n\té\x07"), "a[2Jb\n\té");
    }
}
