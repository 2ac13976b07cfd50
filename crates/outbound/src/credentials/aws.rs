//! AWS Signature Version 4.

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{self, SignableBody, SignableRequest, SigningSettings},
    sign::v4::SigningParams,
};
use http::HeaderName;
use postern_domain::{AwsKey, Timestamp};
use postern_egress::EgressRequest;
use secrecy::ExposeSecret;

use super::{cannot_sign, put_secret};
use crate::fault::RemoteFault;

/// A proxy on the way may rewrite these.
const UNSIGNED_HEADERS: [&str; 2] = ["traceparent", "tracestate"];

pub(super) fn sign(request: &mut EgressRequest, key: &AwsKey, now: Timestamp) -> Result<(), RemoteFault> {
    let AwsKey { region, service, access_key_id, secret_access_key, session_token } = key;
    let session_token = session_token.as_ref().map(|token| token.expose_secret().to_owned());
    let identity =
        Credentials::new(access_key_id, secret_access_key.expose_secret(), session_token, None, "postern").into();
    let params = SigningParams::builder().identity(&identity).region(region).name(service).time(now.into());
    let params = params.settings(SigningSettings::default()).build().map_err(cannot_sign)?;

    let headers = request.headers.iter().filter(|(name, _)| !UNSIGNED_HEADERS.contains(&name.as_str()));
    let headers = headers.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let body = SignableBody::Bytes(&request.body);
    let signable = SignableRequest::new(request.method.as_str(), request.url.as_str(), headers, body);
    let signed = signable.and_then(|signable| http_request::sign(signable, &params.into())).map_err(cannot_sign)?;
    let (added, _) = signed.into_parts().0.into_parts();
    added.iter().try_for_each(|header| put_secret(request, HeaderName::from_static(header.name()), header.value()))
}
