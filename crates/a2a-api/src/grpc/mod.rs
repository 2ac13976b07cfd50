//! A2A 1.0 over gRPC: one more binding of the same operations.
//!
//! A request is turned into ProtoJSON and read as the other bindings' are, so there is one set of rules for it. The
//! body has been read whole by then, and its size and its caller are checked before it is decoded; that is why no
//! generated service stands in front.

mod reply;
mod request;
mod status;
mod values;
mod wire;

#[allow(dead_code, clippy::all, reason = "generated")]
mod proto {
    include!(concat!(env!("OUT_DIR"), "/lf.a2a.v1.rs"));
}

use std::sync::Arc;

use axum::{
    body::Bytes,
    extract::{Request, State},
    http::{self, Method, StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use postern_domain::Tenant;
use postern_inbound::{DoorPath, Problem};
use postern_protocol::{Binding, Error, GrpcInterface, Operation, Version};

pub use self::{request::size_once_read, status::as_status};
use crate::{
    Doors,
    address::{Address, Entrance, Family},
    checks,
    failure::CallError,
    headers,
    operations::A2aCall,
};

/// The first segment of every method's path.
pub const SERVICE: &str = "lf.a2a.v1.A2AService";

/// Names the agent for a client that leaves a request's `tenant` empty.
const AGENT_KEY: &str = "postern-agent";

/// Whether the request is a call of this service by a gRPC client.
pub fn is_call(request: &Parts) -> bool {
    request.uri.path().split('/').nth(1) == Some(SERVICE) && is_from_client(request)
}

/// Whether the request is a gRPC client's, for whichever service.
pub fn is_from_client(request: &Parts) -> bool {
    request.method == Method::POST
        && matches!(headers::media_type(request).as_deref(), Some("application/grpc" | "application/grpc+proto"))
}

pub fn no_such_service() -> Response {
    tonic::Status::unimplemented(format!("no gRPC service but {SERVICE} is served, and no reflection")).into_http()
}

/// What a door's card says of gRPC. The address has no path, so `tenant` holds what follows `/a2a/` in the door's.
pub(crate) fn interface(tenant: &Tenant, entrance: &Entrance) -> Option<GrpcInterface> {
    let url = tenant.public_url.as_url();
    let door = match entrance {
        Entrance::Agent(_, agent) => agent.as_ref()?.to_string(),
        _ => entrance.path()?.strip_prefix(Family::Standard.prefix())?.into(),
    };
    Some(GrpcInterface { address: format!("{}:{}", url.host_str()?, url.port_or_known_default()?), tenant: door })
}

/// A [`Problem`] becomes a status on its way out, as do the refusals that come before any door: see [`as_status`].
pub(crate) async fn serve(State(doors): State<Arc<Doors>>, request: Request) -> Result<Response, Problem> {
    let ((mut head, body), services) = (request.into_parts(), &doors.services);
    let tenant = services.gate.tenant(&head).await?;
    head.extensions.insert(tenant.clone());
    if !is_call(&head) {
        return Ok(StatusCode::UNSUPPORTED_MEDIA_TYPE.into_response());
    }
    let read = async {
        services.modules.a2a(&tenant).map_err(Problem::unimplemented)?;
        if !tenant.settings.grpc_enabled {
            return Err(Problem::unimplemented("gRPC is off; an admin turns it on with `grpc_enabled`"));
        }
        let operation = operation(&head)?;
        let body = doors.read_body(&head, body).await?;
        Ok((operation, wire::only_message(&body)?, body))
    };
    let (operation, message, body) = match read.await {
        Ok(read) => read,
        Err(problem) => {
            services.gate.record_refused_request(&head, None, problem.detail()).await;
            return Err(problem);
        }
    };

    let named = entrance(operation, &message, &head);
    // A caller who names no door is told so only once it is authenticated.
    let entrance = named.as_ref().unwrap_or(&Entrance::Grid);
    head.extensions.insert(DoorPath(entrance.path().unwrap_or_else(|| Family::Standard.prefix().into())));
    let access = checks::enter(&services.gate, entrance, &head, &body).await?;
    drop(body);

    let who = access.who().clone();
    let answer = async {
        headers::check_version(&head, Binding::HttpJson)?;
        named.as_ref().map_err(Error::clone)?;
        let request = request::read(operation, message, services.ledger.parts_limit(), doors.request_bytes)?;
        let (hops, extensions) = (headers::hops(&head)?, postern_protocol::extensions_asked_for(&head.headers));
        let (version, headers, room) = (Version::V1, &head.headers, head.extensions.get());
        A2aCall { services, access, is_fusion: false, version, headers, room, hops, extensions }.perform(request).await
    };
    match answer.await {
        Ok(answer) => Ok(reply::answer(answer)),
        Err(CallError::Protocol(error)) => {
            services.gate.record_refused_call(&who, entrance.name(), &error.to_string());
            Ok(status::of_error(&error).into_http())
        }
        Err(CallError::Door(problem)) => Err(problem),
    }
}

fn operation(head: &Parts) -> Result<Operation, Problem> {
    if head.version != http::Version::HTTP_2 {
        return Err(Problem::unimplemented("gRPC needs HTTP/2 all the way to the server; in nginx, use grpc_pass"));
    }
    let method = head.uri.path().rsplit('/').next().unwrap_or_default();
    postern_protocol::grpc::operation(method).ok_or_else(|| Problem::unimplemented("A2A 1.0 has no such method"))
}

fn entrance(operation: Operation, message: &Bytes, head: &Parts) -> Result<Entrance, Error> {
    let in_metadata = || head.headers.get(AGENT_KEY)?.to_str().ok();
    let name = request::tenant(operation, message)?.or_else(in_metadata).filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| {
        Error::invalid(
            "tenant",
            format_args!("name the agent here, as its card does, or in the metadata `{AGENT_KEY}`"),
        )
    })?;
    Ok(match Address::parse(&format!("{}{name:.200}", Family::Standard.prefix())) {
        Some(Address::Root(entrance)) => entrance,
        _ => Entrance::Agent(Family::Standard, None),
    })
}
