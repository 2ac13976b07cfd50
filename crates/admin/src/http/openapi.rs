//! What the OpenAPI document says of every route, so that no handler need repeat it.

use postern_inbound::Problem;
use utoipa::{
    OpenApi as _,
    openapi::{
        Content, ObjectBuilder, OpenApi, Ref, Required, ResponseBuilder, Type,
        path::{Operation, Parameter, ParameterBuilder, ParameterIn},
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::TENANT_HEADER;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Postern management API", description = "Manages one tenant: the one that the manage token belongs to."),
    components(schemas(Problem)),
    security(("manage_token" = []))
)]
struct OpenApiDocument;

/// The document, before any route is added.
pub fn start() -> OpenApi {
    let mut document = OpenApiDocument::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("manage_token", bearer);
    document
}

pub fn finish(mut document: OpenApi) -> OpenApi {
    for (path, item) in &mut document.paths.paths {
        let operations = [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete];
        for operation in operations.into_iter().flatten() {
            describe(operation, path.trim_start_matches(super::PREFIX));
        }
    }
    document
}

fn describe(operation: &mut Operation, path: &str) {
    operation.tags = Some(path.split('/').skip(1).take(1).map(Into::into).collect());

    let names = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let in_path = names.map(|name| text_parameter(name, ParameterIn::Path, Required::True, "Which one."));
    let tenant =
        text_parameter(TENANT_HEADER, ParameterIn::Header, Required::False, "The tenant that the operator acts in.");
    operation.parameters.get_or_insert_default().extend(in_path.chain([tenant]).map(Into::into));

    let problem = ResponseBuilder::new()
        .description("The request was refused, and nothing has changed.")
        .content(Problem::MEDIA_TYPE, Content::new(Some(Ref::from_schema_name("Problem"))));
    operation.responses.responses.insert("4XX".into(), problem.into());
}

fn text_parameter(name: &str, place: ParameterIn, required: Required, description: &str) -> Parameter {
    let schema = ObjectBuilder::new().schema_type(Type::String);
    ParameterBuilder::new()
        .name(name)
        .parameter_in(place)
        .required(required)
        .description(Some(description))
        .schema(Some(schema))
        .build()
}
