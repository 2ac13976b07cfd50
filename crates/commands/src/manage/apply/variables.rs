//! `${VARIABLE}` in one value. The YAML has been parsed by now, so whatever a variable holds stays text.

/// Fills in the variables of `text`, and turns each `$${` into `${`. An error never quotes either.
pub fn substitute(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    // Taken as it stands, this would become the secret itself.
    if text.strip_prefix('$').is_some_and(|name| is_name(name) && name == name.to_ascii_uppercase()) {
        return Err("a variable needs braces: ${NAME}".into());
    }
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        filled += before;
        if before.ends_with('$') {
            filled.push('{');
            rest = after;
            continue;
        }
        let reference = after.split_once('}').filter(|(name, _)| is_name(name));
        let (name, after) = reference.ok_or("write a variable as ${NAME}, with no default, and a plain ${ as $${")?;
        // A build server sets a secret that it does not have to the empty string.
        let value = variable(name).filter(|value| !value.is_empty());
        filled += &value.ok_or_else(|| format!("the variable {name} is not set, or is empty"))?;
        rest = after;
    }
    Ok(filled + rest)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

#[cfg(test)]
mod tests {
    fn substitute(text: &str) -> Result<String, String> {
        let variables = [("A", "one"), ("NESTED", "${A}"), ("EMPTY", "")];
        super::substitute(text, |name| variables.iter().find(|(known, _)| *known == name).map(|found| found.1.into()))
    }

    #[test]
    fn variables_are_filled_in_once_and_other_dollars_stay() {
        for (text, filled) in [
            ("${A}-${A}", "one-one"),
            ("${NESTED}", "${A}"),
            ("$${A} ${A}", "${A} one"),
            ("pa$$word costs $5 {A}$", "pa$$word costs $5 {A}$"),
        ] {
            assert_eq!(substitute(text).unwrap(), filled);
        }
    }

    #[test]
    fn what_may_have_been_meant_as_a_variable_is_never_taken_as_text() {
        for text in ["$A", "${", "${A", "${}", "${ A }", "${A:-x}", "${{ secrets.A }}", "${UNSET}", "${EMPTY}"] {
            assert!(substitute(text).is_err(), "{text}");
        }
    }
}
