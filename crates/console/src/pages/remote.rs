//! The fields that describe a remote, which `a2a` agents and endpoints share.

use postern_admin::{AuthInput, AuthView, Error, RemoteInput, RemoteView};

use crate::form::{Form, invalid};

/// The choice that leaves the stored credential as it is.
const KEEP: &str = "keep";

pub fn read(form: &Form) -> Result<RemoteInput, Error> {
    Ok(RemoteInput { url: Some(form.required("url")?), card_url: Some(form.text("card_url")), auth: credential(form)? })
}

fn credential(form: &Form) -> Result<Option<AuthInput>, Error> {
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
        },
        "aauth" => AuthInput::Aauth {},
        _ => return Err(invalid("auth", "choose one of the listed kinds")),
    }))
}

pub fn suggest(form: &mut Form, remote: &RemoteView) {
    form.suggest("url", &remote.url);
    form.suggest("card_url", remote.card_url.as_ref().map_or("", |url| url.as_str()));
    form.suggest("auth", KEEP);
    match &remote.auth {
        AuthView::Header { name } => form.suggest("auth.name", name),
        AuthView::Oauth2 { token_url, client_id, scope } => {
            form.suggest("auth.token_url", token_url);
            form.suggest("auth.client_id", client_id);
            form.suggest("auth.scope", scope.as_deref().unwrap_or_default());
        }
        AuthView::None | AuthView::Bearer | AuthView::Aauth => {}
    }
}
