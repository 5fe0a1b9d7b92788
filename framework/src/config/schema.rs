//! JSON Schemas of both files, for editors. A test generates them from the types, so releases need not build that code.

pub const GAME_SCHEMA: &str = include_str!("../../../schemas/game.schema.json");
pub const SETTINGS_SCHEMA: &str = include_str!("../../../schemas/settings.schema.json");

#[cfg(test)]
pub(super) mod tests {
    use schemars::JsonSchema;
    use serde::de::DeserializeOwned;
    use serde_json::Value;

    use super::super::game_file::GameFile;
    use super::super::settings::SettingsFile;
    use super::super::source::Source;
    use super::*;

    #[derive(JsonSchema)]
    #[schemars(untagged)]
    #[expect(dead_code)]
    pub enum TextOrNumber {
        Text(String),
        Number(f64),
    }

    fn schema_of<T: JsonSchema>(title: &str) -> Value {
        let settings = schemars::generate::SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
        schema["title"] = title.into();
        drop_nulls(&mut schema);
        schema
    }

    /// TOML has no null, and editors would offer it.
    fn drop_nulls(schema: &mut Value) {
        match schema {
            Value::Array(items) => {
                items.retain(|item| !item.is_null() && item != "null" && item["type"] != "null");
                items.iter_mut().for_each(drop_nulls);
            }
            Value::Object(fields) => {
                fields.retain(|_, value| !value.is_null());
                fields.values_mut().for_each(drop_nulls);
            }
            _ => {}
        }
    }

    /// Fails if the file in `schemas/` is stale, or with `UPDATE_SCHEMAS` writes it.
    pub fn check_schema(file: &str, shipped: &str, schema: &Value) {
        let generated = format!("{schema:#}\n");
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(format!("schemas/{file}"), generated).unwrap();
        } else {
            assert!(shipped == generated, "{file} is stale; run `UPDATE_SCHEMAS=1 cargo test --lib schema`");
        }
    }

    #[test]
    fn the_shipped_schemas_match_the_types() {
        check_schema("game.schema.json", GAME_SCHEMA, &schema_of::<GameFile>("game.toml"));
        check_schema("settings.schema.json", SETTINGS_SCHEMA, &schema_of::<SettingsFile>("policy-manager.toml"));
    }

    /// Each word that the schema offers, in capitals, as a line such as `forge = { kind = 'GITEA' }`.
    fn capitalised_choices(schema: &Value) -> Vec<String> {
        let members = |key: &str| schema[key].as_array().into_iter().flatten();
        let words = members("enum").chain(schema.get("const")).filter_map(Value::as_str);
        let mut choices: Vec<String> = words.map(|word| format!("'{}'", word.to_uppercase())).collect();
        choices.extend(members("anyOf").chain(members("oneOf")).flat_map(capitalised_choices));
        choices.extend(schema.get("items").into_iter().flat_map(capitalised_choices).map(|item| format!("[{item}]")));
        for (key, value) in schema["properties"].as_object().into_iter().flatten() {
            choices.extend(capitalised_choices(value).iter().map(|choice| format!("{{{key} = {choice}}}")));
        }
        choices
    }

    fn count_choices_read<T: JsonSchema + DeserializeOwned>(required: &str) -> usize {
        let tables = capitalised_choices(&schema_of::<T>(""));
        for table in &tables {
            let text = format!("{required}\n{}", &table[1..table.len() - 1]);
            assert_eq!(Source::new("file", text).parse::<T>().err().map(|error| error.to_string()), None);
        }
        tables.len()
    }

    #[test]
    fn every_word_on_offer_is_read_in_any_letter_case() {
        assert!(count_choices_read::<GameFile>("editable_files = []") > 30);
        assert!(count_choices_read::<SettingsFile>("") > 30);
    }
}
