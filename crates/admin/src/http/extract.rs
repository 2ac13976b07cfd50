//! Reads requests into what the use cases take. A handler names its role first, so a caller without that role learns
//! nothing from how the rest is judged.

use std::{fmt::Display, str::FromStr};

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::request::Parts,
};
use postern_inbound::Problem;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use url::form_urlencoded;

use super::{ApiState, TENANT_HEADER, problem};
use crate::{Error, Member, Operator, PageRequest, TenantAdmin};

impl FromRequestParts<ApiState> for Member {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, api: &ApiState) -> Result<Self, Problem> {
        let manager = api.gate.manager(parts).await?;
        let tenant = parts.headers.get(TENANT_HEADER).map(|name| String::from_utf8_lossy(name.as_bytes()).parse());
        let tenant = tenant.transpose().map_err(|cause| Error::invalid(TENANT_HEADER, cause))?;
        Ok(api.admin.enter(manager, tenant.as_ref()).await?)
    }
}

impl FromRequestParts<ApiState> for TenantAdmin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, api: &ApiState) -> Result<Self, Problem> {
        Ok(Member::from_request_parts(parts, api).await?.into_admin()?)
    }
}

impl FromRequestParts<ApiState> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, api: &ApiState) -> Result<Self, Problem> {
        Ok(Member::from_request_parts(parts, api).await?.into_operator()?)
    }
}

/// The name or id in the path. Nothing is stored under one that does not parse.
pub struct Named<T>(pub T);

impl<T: FromStr<Err: Display>> FromRequestParts<ApiState> for Named<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, api: &ApiState) -> Result<Self, Problem> {
        let Path(text) = Path::<String>::from_request_parts(parts, api).await.map_err(problem::unreadable_name)?;
        text.parse().map(Self).map_err(problem::unreadable_name)
    }
}

/// A list's query string: its filter, and the page wanted.
pub struct ListQuery<F>(pub F, pub PageRequest);

/// The filter of a list that has none.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Everything {}

impl<F: DeserializeOwned> FromRequestParts<ApiState> for ListQuery<F> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &ApiState) -> Result<Self, Problem> {
        let (mut filter, mut page) = (Map::new(), PageRequest::default());
        let query = parts.uri.query().unwrap_or_default();
        for (name, value) in form_urlencoded::parse(query.as_bytes()).into_owned() {
            match name.as_str() {
                "page_size" => page.page_size = Some(value.parse().map_err(|_| PageRequest::wrong_size())?),
                "page_token" => page.page_token = Some(value).filter(|token| !token.is_empty()),
                _ => _ = filter.insert(name, value.into()),
            }
        }
        Ok(Self(read(filter)?, page))
    }
}

/// A JSON object, whatever the `Content-Type` says. An empty body is an object without fields.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<ApiState> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, api: &ApiState) -> Result<Self, Problem> {
        let bytes = Bytes::from_request(request, api)
            .await
            .map_err(|cause| problem::unreadable_body(&cause, api.body_limit))?;
        // Windows tools begin a file with a byte-order mark, which RFC 8259 lets a parser ignore.
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let fields =
            if json.is_empty() { Map::new() } else { serde_json::from_slice(json).map_err(problem::malformed)? };
        Ok(Self(read(fields)?))
    }
}

fn read<T: DeserializeOwned>(fields: Map<String, Value>) -> Result<T, Problem> {
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(problem::misfit)
}
