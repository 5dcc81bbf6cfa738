//! The API's description in OpenAPI 3.1, made from the table of routes and the types that they take and give.

use axum::response::Response;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::routes::{Route, Routes};
use crate::{ApiError, Call, download, routes};

pub(crate) async fn serve(call: Call) -> Result<Response, ApiError> {
    call.look(|call| Ok(routes::json(&describe(&call.admin.routes())))).await
}

fn describe(routes: &Routes) -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut inputs = settings.clone().with(|settings| settings.inline_subschemas = true).into_generator();
    let (mut outputs, mut paths) = (settings.for_serialize().into_generator(), json!({}));
    for route in &routes.0 {
        paths[&route.path][route.method.as_str().to_lowercase()] = operation(route, &mut inputs, &mut outputs);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Trunkline's management API", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "security": [{}, {"basic": []}, {"bearer": []}, {"certificate": []}],
        "components": {
            "schemas": outputs.take_definitions(true),
            "securitySchemes": {
                "basic": {"type": "http", "scheme": "basic"},
                "bearer": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
                "certificate": {"type": "mutualTLS"},
            },
        },
    })
}

fn operation(route: &Route, inputs: &mut SchemaGenerator, outputs: &mut SchemaGenerator) -> Value {
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let segments: Vec<_> = route.path[routes::PREFIX.len() + 1..].split('/').collect();
    let variables = segments.iter().filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<_> = variables
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}))
        .collect();
    let answer = route.output.map_or(json!({download::MEDIA_TYPE: {}}), |output| content(output(outputs).into()));
    let mut operation = json!({
        "operationId": format!("{}_{}", route.method, segments.join("_")).to_lowercase().replace(['{', '}'], ""),
        "summary": route.summary,
        "tags": [segments[0]],
        "responses": {
            "200": {"description": "It is done.", "content": answer},
            "default": {"description": "It failed.", "content": content(outputs.subschema_for::<ApiError>().into())},
        },
    });
    let input = Value::from((route.input)(inputs));
    match input["properties"].as_object() {
        Some(_) if route.has_body() => operation["requestBody"] = json!({"content": content(input)}),
        Some(fields) => {
            let is_required =
                |name: &str| input["required"].as_array().is_some_and(|names| names.contains(&name.into()));
            parameters.extend(fields.iter().map(
                |(name, schema)| json!({"name": name, "in": "query", "required": is_required(name), "schema": schema}),
            ));
        }
        None => {}
    }
    operation["parameters"] = parameters.into();
    operation
}
