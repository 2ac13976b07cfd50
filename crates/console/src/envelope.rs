//! What every reply gets on its way out: the headers that confine it and, for a failure, its page.

use axum::{
    extract::Request,
    http::{HeaderName, HeaderValue, header},
    middleware::Next,
    response::Response,
};
use tower_http::csrf::ProtectionError;

use crate::{cookies::SIGN_IN, failure::PageError, site::Site};

const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; \
         connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub async fn seal(site: Site, request: Request, next: Next) -> Response {
    let has_sign_in = SIGN_IN.read(&site, request.headers()).is_some();
    let mut response = next.run(request).await;
    let forged = response.extensions().get::<ProtectionError>().map(|_| PageError::cross_origin());
    if let Some(failure) = response.extensions_mut().remove::<PageError>().or(forged) {
        response = failure.page(&site, has_sign_in);
    }
    let only_https = site.is_https().then_some((header::STRICT_TRANSPORT_SECURITY, "max-age=31536000"));
    for (name, value) in HEADERS.into_iter().chain(only_https) {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
