//! Every route, in one table. A form posts to its page's path, or to one segment below it.

use axum::{
    Router,
    handler::Handler,
    http::{Method, Uri},
    response::{IntoResponse, Response},
    routing::{self, MethodRouter},
};

use crate::{
    Console, assets,
    failure::PageError,
    pages::{
        account,
        agents::{self, editing, exposure, trial},
        catalog, consent, controls, conversation, entrance, grants, keys, overview,
        settings::{
            audit, checks, departures, endpoints, oauth_clients, partners, people, providers, switches, tenants,
        },
        single_sign_on, tasks, timeline, usage,
    },
    site::Site,
};

struct PageRoute(Method, &'static str, MethodRouter<Console>);

fn table() -> Vec<PageRoute> {
    vec![
        get("/", home),
        get("/console/", home),
        get("/console/assets/{name}", assets::serve),
        get("/console/sign-in", entrance::sign_in_page),
        post("/console/sign-in", entrance::sign_in),
        post("/console/sign-out", entrance::sign_out),
        get("/console/join", entrance::join_page),
        post("/console/join", entrance::join),
        get("/console/sso", single_sign_on::begin),
        get("/console/sso/callback", single_sign_on::finish),
        get("/console/authorize", consent::ask),
        post("/console/authorize", consent::decide),
        get("/console", overview::show),
        get("/console/agents", agents::list),
        get("/console/new-agent", editing::new),
        post("/console/new-agent", editing::create),
        get("/console/agents/{name}", agents::show),
        post("/console/agents/{name}/test", agents::test),
        get("/console/agents/{name}/a2a", exposure::show),
        post("/console/agents/{name}/a2a", exposure::expose),
        post("/console/agents/{name}/a2a/allow", exposure::allow),
        get("/console/agents/{name}/a2a/remove", exposure::confirm_removal),
        post("/console/agents/{name}/a2a/remove", exposure::remove),
        get("/console/agents/{name}/queue", controls::show),
        post("/console/agents/{name}/queue", controls::save_limits),
        post("/console/agents/{name}/queue/pause", controls::pause),
        get("/console/agents/{name}/queue/cancel", controls::confirm_cancellation),
        post("/console/agents/{name}/queue/cancel", controls::cancel_waiting),
        post("/console/agents/{name}/queue/add-rule", controls::add_rule),
        post("/console/agents/{name}/queue/remove-rule", controls::remove_rule),
        get("/console/agents/{name}/keys", agents::keys),
        post("/console/agents/{name}/keys", agents::create_key),
        get("/console/agents/{name}/try", trial::show),
        post("/console/agents/{name}/try", trial::send),
        get("/console/agents/{name}/settings", editing::show),
        post("/console/agents/{name}/settings", editing::save),
        get("/console/agents/{name}/delete", editing::confirm_deletion),
        post("/console/agents/{name}/delete", editing::delete),
        get("/console/tasks", tasks::list),
        get("/console/tasks/{name}", tasks::show),
        post("/console/tasks/{name}/cancel", tasks::cancel),
        post("/console/tasks/{name}/approve", tasks::approve),
        post("/console/tasks/{name}/reject", tasks::reject),
        get("/console/tasks/{name}/file", timeline::download),
        get("/console/refusals", tasks::refusals),
        get("/console/usage", usage::show),
        get("/console/usage/csv", usage::download),
        get("/console/catalog", catalog::search),
        get("/console/catalog/{name}", catalog::about),
        get("/console/catalog/{name}/try", catalog::trial),
        post("/console/catalog/{name}/try", catalog::send),
        get("/console/catalog/{name}/file", conversation::download),
        get("/console/account", account::show),
        post("/console/account/password", account::change_password),
        post("/console/account/keys", account::create_key),
        post("/console/account/link", single_sign_on::link),
        get("/console/grants/{name}/revoke", grants::confirm_revocation),
        post("/console/grants/{name}/revoke", grants::revoke),
        get("/console/keys/{name}/revoke", keys::confirm_revocation),
        post("/console/keys/{name}/revoke", keys::revoke),
        get("/console/settings", switches::modules),
        post("/console/settings", switches::switch_a2a),
        post("/console/settings/grpc", switches::switch_grpc),
        post("/console/settings/provider", switches::save_provider),
        post("/console/settings/alerts", switches::save_alert_url),
        post("/console/settings/browser-origins", switches::save_browser_origins),
        get("/console/settings/identity", providers::identity_provider),
        post("/console/settings/identity", providers::save_identity_provider),
        get("/console/settings/identity/remove", providers::confirm_removal),
        post("/console/settings/identity/remove", providers::remove_identity_provider),
        get("/console/settings/sso", providers::sign_in),
        post("/console/settings/sso", providers::save_sign_in),
        get("/console/settings/sso/remove", providers::confirm_sign_in_removal),
        post("/console/settings/sso/remove", providers::remove_sign_in),
        get("/console/settings/oauth-clients", oauth_clients::list),
        post("/console/settings/oauth-clients", oauth_clients::create),
        get("/console/settings/oauth-clients/{name}", oauth_clients::show),
        post("/console/settings/oauth-clients/{name}", oauth_clients::save),
        get("/console/settings/oauth-clients/{name}/delete", oauth_clients::confirm_deletion),
        post("/console/settings/oauth-clients/{name}/delete", oauth_clients::delete),
        get("/console/settings/integrations", endpoints::list),
        post("/console/settings/integrations", switches::switch_federation),
        get("/console/settings/browse-endpoints", partners::show),
        post("/console/settings/browse-endpoints", partners::browse),
        get("/console/settings/new-endpoint", endpoints::new),
        post("/console/settings/new-endpoint", endpoints::create),
        get("/console/settings/endpoints/{name}", endpoints::show),
        post("/console/settings/endpoints/{name}", endpoints::save),
        post("/console/settings/endpoints/{name}/test", endpoints::test),
        get("/console/settings/endpoints/{name}/queue", controls::show),
        post("/console/settings/endpoints/{name}/queue", controls::save_limits),
        post("/console/settings/endpoints/{name}/queue/pause", controls::pause),
        get("/console/settings/endpoints/{name}/queue/cancel", controls::confirm_cancellation),
        post("/console/settings/endpoints/{name}/queue/cancel", controls::cancel_waiting),
        post("/console/settings/endpoints/{name}/queue/add-rule", controls::add_rule),
        post("/console/settings/endpoints/{name}/queue/remove-rule", controls::remove_rule),
        get("/console/settings/endpoints/{name}/delete", endpoints::confirm_deletion),
        post("/console/settings/endpoints/{name}/delete", endpoints::delete),
        get("/console/settings/rules", controls::show),
        post("/console/settings/rules/add-rule", controls::add_rule),
        post("/console/settings/rules/remove-rule", controls::remove_rule),
        get("/console/settings/checks", checks::list),
        post("/console/settings/checks", checks::save),
        get("/console/settings/checks/{name}/delete", checks::confirm_deletion),
        post("/console/settings/checks/{name}/delete", checks::delete),
        get("/console/settings/people", people::list),
        post("/console/settings/people", people::create),
        get("/console/settings/people/{name}", people::show),
        post("/console/settings/people/{name}", people::save),
        post("/console/settings/people/{name}/invitation", people::invite),
        post("/console/settings/people/{name}/keys", people::create_key),
        post("/console/settings/people/{name}/hand-over", departures::hand_over),
        post("/console/settings/people/{name}/unlink", people::unlink),
        get("/console/settings/people/{name}/delete", departures::confirm_deletion),
        post("/console/settings/people/{name}/delete", departures::delete),
        get("/console/settings/keys", keys::list),
        get("/console/settings/audit", audit::list),
        get("/console/settings/tenants", tenants::list),
        post("/console/settings/tenants", tenants::create),
        get("/console/settings/tenants/{name}", tenants::show),
        post("/console/settings/tenants/{name}", tenants::save),
        post("/console/settings/tenants/{name}/invitation", tenants::invite),
        get("/console/settings/tenants/{name}/delete", tenants::confirm_deletion),
        post("/console/settings/tenants/{name}/delete", tenants::delete),
    ]
}

/// The method and path of every route, so that a test can show that it has tried them all.
pub fn routes() -> impl Iterator<Item = (Method, &'static str)> {
    table().into_iter().map(|PageRoute(method, path, _)| (method, path))
}

pub(crate) fn router() -> Router<Console> {
    table()
        .into_iter()
        .fold(Router::new(), |router, PageRoute(_, path, handler)| router.route(path, handler))
        .method_not_allowed_fallback(back_to_the_form)
        .route("/console/{*rest}", routing::any(async || PageError::not_found()))
}

fn get<T: 'static>(path: &'static str, handler: impl Handler<T, Console>) -> PageRoute {
    PageRoute(Method::GET, path, routing::get(handler))
}

fn post<T: 'static>(path: &'static str, handler: impl Handler<T, Console>) -> PageRoute {
    PageRoute(Method::POST, path, routing::post(handler))
}

async fn home(site: Site) -> Response {
    site.redirect("")
}

/// Reloading a form's result leads to the page that has the form.
async fn back_to_the_form(site: Site, method: Method, uri: Uri) -> Response {
    match uri.path().strip_prefix("/console").and_then(|path| path.rsplit_once('/')) {
        Some((page, _)) if method == Method::GET => site.redirect(page),
        _ => PageError::wrong_method().into_response(),
    }
}
