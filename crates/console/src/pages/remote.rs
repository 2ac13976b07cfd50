//! The fields that describe a remote, which `a2a` agents and endpoints share.

use postern_admin::{
    AuthInput, AuthView, BackendInput, Error, HeadersInput, RemoteInput, RemoteView, read_header_lines,
};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::form::{Form, invalid};

/// The choice that leaves the stored credential as it is.
const KEEP: &str = "keep";
/// Stands for a header's value in a refused form, which never repeats a secret.
const TYPE_AGAIN: &str = "(type the value again)";
const OPTIONS: [&str; 5] = ["protocol", "binding", "headers", "forward_headers", "session_header"];

pub fn read(form: &Form) -> Result<RemoteInput, Error> {
    let lines = form.get("backends").lines().filter(|line| !line.trim().is_empty());
    let backends: Vec<_> = lines.map(BackendInput::read).collect::<Result<_, _>>()?;
    Ok(RemoteInput {
        url: backends.is_empty().then(|| form.required("url")).transpose()?,
        backends: Some(Some(backends)),
        card_url: Some(form.text("card_url")),
        auth: credential(form)?,
        ..read_options(form)?
    })
}

/// All that a `connected` agent has of a remote.
pub fn read_options(form: &Form) -> Result<RemoteInput, Error> {
    Ok(RemoteInput {
        protocol: Some(form.choice("protocol")?),
        binding: Some(form.choice("binding")?),
        send: Some(form.choice("send")?),
        headers: Some(Some(headers(form)?)),
        forward_headers: Some(Some(form.list("forward_headers")?)),
        session_header: Some(form.text("session_header")),
        caller_token: Some(form.optional("caller_token")?),
        ..RemoteInput::default()
    })
}

/// Refuses a change of origin that would lose the credential unasked. A credential stays with its origin, so a mistyped
/// host or port must not be saved until its loss has been chosen.
pub fn protect_credential(form: &Form, stored: &RemoteView) -> Result<(), Error> {
    let known =
        Vec::from_iter(stored.backends.iter().map(|backend| &backend.url).chain([&stored.url]).map(Url::origin));
    let moves = Url::parse(form.get("url")).is_ok_and(|url| !known.contains(&url.origin()));
    if moves && form.text("backends").is_none() && form.is("auth", KEEP) && !matches!(stored.auth, AuthView::None) {
        let origin = stored.url.origin().ascii_serialization();
        let question = "correct the URL or, if the agent has moved, choose its credential again (None forgets it)";
        return Err(invalid("url", format_args!("the stored credential is only for {origin}; {question}")));
    }
    Ok(())
}

pub fn credential(form: &Form) -> Result<Option<AuthInput>, Error> {
    let secret = |field| form.required::<String>(field).map(Into::into);
    Ok(Some(match form.get("auth") {
        KEEP => return Ok(None),
        "" | "none" => AuthInput::None {},
        "bearer" => AuthInput::Bearer { token: secret("auth.token")? },
        "header" => AuthInput::Header { name: form.required("auth.name")?, value: secret("auth.value")? },
        "oauth2" => AuthInput::Oauth2 {
            token_url: form.required("auth.token_url")?,
            client_id: form.required("auth.client_id")?,
            client_secret: secret("auth.client_secret")?,
            scope: form.text("auth.scope"),
            audience: form.text("auth.audience"),
            resource: form.text("auth.resource"),
        },
        "aauth" => AuthInput::Aauth { agent: form.optional("auth.as")? },
        "aws" => AuthInput::Aws {
            region: form.required("auth.region")?,
            access_key_id: form.required("auth.access_key_id")?,
            secret_access_key: secret("auth.secret_access_key")?,
            session_token: form.text("auth.session_token").map(Into::into),
            service: form.text("auth.service"),
        },
        "google" => AuthInput::Google { service_account: secret("auth.service_account")? },
        _ => return Err(invalid("auth", "choose one of the listed kinds")),
    }))
}

fn headers(form: &Form) -> Result<HeadersInput, Error> {
    let headers = read_header_lines(form.get("headers"))?;
    let is_blanked = |value: &SecretString| value.expose_secret().contains(TYPE_AGAIN);
    if headers.values().flatten().any(is_blanked) {
        return Err(invalid("headers", format_args!("put a value in the place of each {TYPE_AGAIN}")));
    }
    Ok(headers)
}

/// The lines of `headers` without the values that were typed.
pub fn header_lines(form: &Form) -> String {
    let blanked = form.get("headers").lines().map(|line| match line.split_once(':') {
        Some((name, value)) if !value.trim().is_empty() => format!("{name}: {TYPE_AGAIN}"),
        None if !line.trim().is_empty() => format!("Name: {TYPE_AGAIN}"),
        _ => line.into(),
    });
    Vec::from_iter(blanked).join("\n")
}

/// Whether any of the options is set, so that their section starts open.
pub fn has_options(form: &Form) -> bool {
    !matches!(form.get("send"), "" | "auto")
        || form.is("caller_token", "true")
        || OPTIONS.iter().any(|field| form.text(field).is_some())
}

pub fn suggest(form: &mut Form, remote: &RemoteView) {
    form.suggest("url", &remote.url);
    let backends = remote.backends.iter().map(|backend| format!("{} {}", backend.url, backend.weight));
    form.suggest("backends", Vec::from_iter(backends).join("\n"));
    form.suggest("card_url", remote.card_url.as_ref().map_or("", |url| url.as_str()));
    form.suggest("protocol", remote.protocol.map_or("", |version| version.as_str()));
    form.suggest("binding", remote.binding.map_or("", |binding| binding.as_str()));
    form.suggest("send", remote.send.as_str());
    form.suggest("headers", Vec::from_iter(remote.headers.keys().map(|name| format!("{name}:"))).join("\n"));
    form.suggest("forward_headers", Vec::from_iter(remote.forward_headers.iter().map(|name| name.as_str())).join(", "));
    form.suggest("session_header", remote.session_header.as_ref().map_or("", |name| name.as_str()));
    form.suggest("caller_token", remote.caller_token);
    form.suggest("auth", KEEP);
    match &remote.auth {
        AuthView::Header { name } => form.suggest("auth.name", name),
        AuthView::Oauth2 { token_url, client_id, scope, audience, resource } => {
            form.suggest("auth.token_url", token_url);
            form.suggest("auth.client_id", client_id);
            for (field, text) in [("auth.scope", scope), ("auth.audience", audience), ("auth.resource", resource)] {
                form.suggest(field, text.as_deref().unwrap_or_default());
            }
        }
        AuthView::Aws { region, access_key_id, service } => {
            form.suggest("auth.region", region);
            form.suggest("auth.access_key_id", access_key_id);
            form.suggest("auth.service", service);
        }
        AuthView::Aauth { agent } => form.suggest("auth.as", agent.as_ref().map_or("", |name| name.as_str())),
        AuthView::None | AuthView::Bearer | AuthView::Google { .. } => {}
    }
}
