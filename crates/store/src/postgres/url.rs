//! What a database URL may say. The driver passes over a parameter that it does not know, even one that asks for
//! security, so those are refused here.

use std::fs::File;

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

/// The driver's own spellings, each with the name that libpq gives it.
const ALIASES: [(&str, &str); 5] = [
    ("ssl-mode", "sslmode"),
    ("ssl-root-cert", "sslrootcert"),
    ("ssl-ca", "sslrootcert"),
    ("ssl-cert", "sslcert"),
    ("ssl-key", "sslkey"),
];
const PARAMETERS: [&str; 13] = [
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "options",
    "application_name",
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    STATEMENT_CACHE,
];
pub(super) const STATEMENT_CACHE: &str = "statement-cache-capacity";
/// What other programs' URLs name a schema with.
const SCHEMA_PARAMETERS: [&str; 4] = ["schema", "currentSchema", "search_path", "searchpath"];

/// Parses a PostgreSQL URL. Fails if any part of the URL would have no effect. An error never quotes a value, which may
/// be a password.
pub(super) fn parse(text: &str) -> Result<PgConnectOptions, String> {
    let url = Url::parse(text).map_err(|error| error.to_string())?;
    if url.fragment().is_some() {
        return Err("what follows `#` would be ignored; write that character as %23".into());
    }
    let options = text.parse::<PgConnectOptions>().map_err(|error| error.to_string())?;
    let mut seen = Vec::new();
    for (given, value) in url.query_pairs() {
        let name = ALIASES.iter().find(|(alias, _)| *alias == given).map_or(&*given, |(_, name)| name).to_owned();
        check(&name, &value, options.get_ssl_mode())?;
        if name != "options" && seen.contains(&name) {
            return Err(format!("`{name}` is given twice, and the first would be ignored"));
        }
        seen.push(name);
    }
    Ok(options)
}

fn check(name: &str, value: &str, mode: PgSslMode) -> Result<(), String> {
    let (verifies, encrypts) = (
        matches!(mode, PgSslMode::VerifyCa | PgSslMode::VerifyFull),
        !matches!(mode, PgSslMode::Disable | PgSslMode::Allow),
    );
    let advice = match name {
        "sslrootcert" if !verifies => "add sslmode=verify-full".into(),
        "sslcert" | "sslkey" if !encrypts => "add sslmode=verify-full".into(),
        "sslrootcert" | "sslcert" | "sslkey" => {
            return File::open(value).map(drop).map_err(|error| format!("cannot read the file of `{name}`: {error}"));
        }
        _ if PARAMETERS.contains(&name) || (name.starts_with("options[") && name.ends_with(']')) => return Ok(()),
        _ if SCHEMA_PARAMETERS.contains(&name) => "write options=-csearch_path%3DNAME".into(),
        _ => format!("leave it out. Postern takes {}", PARAMETERS.join(", ")),
    };
    Err(format!("the parameter `{name}` would be ignored; {advice}"))
}

pub(super) fn has_parameter(text: &str, name: &str) -> bool {
    Url::parse(text).is_ok_and(|url| url.query_pairs().any(|(given, _)| given == name))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn only_what_has_an_effect_is_taken() {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
        let parse = |query: &str| parse(&format!("postgres://me:hidden@db/postern?{}", query.replace("FILE", file)));
        for query in [
            "",
            "sslmode=verify-full&sslrootcert=FILE&application_name=gate",
            "ssl-ca=FILE&ssl-mode=verify-ca",
            "options=-csearch_path%3Dgate&options=-cwork_mem%3D8MB&options[statement_timeout]=1min",
        ] {
            assert!(parse(query).is_ok(), "{query}");
        }
        for (query, problem) in [
            ("sslmod=hidden", "`sslmod` would be ignored; leave it out"),
            ("channel_binding=require", "`channel_binding` would be ignored"),
            ("options[search_path=gate", "would be ignored"),
            ("currentSchema=gate", "write options=-csearch_path"),
            ("sslrootcert=FILE", "add sslmode=verify-full"),
            ("sslmode=require&ssl-ca=FILE", "`sslrootcert` would be ignored"),
            ("sslmode=disable&sslcert=FILE", "`sslcert` would be ignored"),
            ("sslmode=verify-full&sslrootcert=/no/such/file", "cannot read the file of `sslrootcert`"),
            ("sslmode=verify-full&ssl-mode=disable", "`sslmode` is given twice"),
            ("password=a#hidden", "%23"),
        ] {
            let error = parse(query).map(drop).unwrap_err();
            assert!(error.contains(problem) && !error.contains("hidden"), "{query}: {error}");
        }
    }
}
