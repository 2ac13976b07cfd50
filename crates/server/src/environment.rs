//! Reading the process's environment.

use std::env;

/// A variable's value, without the white space around it. An empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
