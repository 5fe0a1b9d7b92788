//! The API's description. A test generates it from the types, and from the words about each route in `routes.json`.

pub const OPENAPI: &str = include_str!("../../../schemas/openapi.json");

#[test]
fn the_shipped_schema_matches_the_types() {
    use super::bodies::{Health, Receipt, Refusal};

    let mut settings = schemars::generate::SchemaSettings::draft2020_12().for_serialize();
    settings.definitions_path = "/components/schemas".into();
    let mut generator = settings.into_generator();
    generator.subschema_for::<(crate::status::Status, Health, Receipt, Refusal)>();
    let mut api: serde_json::Value = include_str!("routes.json").parse().unwrap();
    api["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    api["components"]["schemas"] = generator.take_definitions(true).into();
    // The type's own schema is the config's, which may not name this mode.
    api["components"]["schemas"]["Mode"]["oneOf"].as_array_mut().unwrap().push(serde_json::json!({"const": "manual"}));
    crate::config::check_schema("openapi.json", OPENAPI, &api);
}
