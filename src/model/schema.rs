//! JSON schemas in the subset that every provider takes: closed objects with all properties required.

use serde_json::{Map, Value, json};

pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let required: Vec<&str> = fields.iter().map(|(name, _)| *name).collect();
    let properties: Map<String, Value> =
        fields.iter().map(|(name, schema)| (name.to_string(), schema.clone())).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

pub fn text() -> Value {
    json!({"type": "string"})
}

pub fn one_of(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}

pub fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

/// Small models merge a note with itself unless the schema forbids it. Local servers take `minItems`; hosted ones may not.
pub fn plan(is_local: bool) -> Value {
    let sources = if is_local { json!({"type": "array", "items": text(), "minItems": 2}) } else { list(text()) };
    let (spans, why) = (|| list(text()), || one_of(&["duplicate", "reworded", "superseded"]));
    let edits = || list(object([("old", text()), ("new", text()), ("evidence", spans())]));
    let merge = object([
        ("op", one_of(&["merge"])),
        ("sources", sources),
        ("target", text()),
        ("description", text()),
        ("body", list(json!({"anyOf": [object([("keep", text())]), object([("text", text())])]}))),
        ("drops", list(object([("span", text()), ("why", why()), ("evidence", spans())]))),
        ("edits", edits()),
        ("reason", text()),
    ]);
    let fix = object([
        ("op", one_of(&["fix"])),
        ("note", text()),
        ("description", text()),
        ("edits", edits()),
        ("reason", text()),
    ]);
    let delete = object([
        ("op", one_of(&["delete"])),
        ("note", text()),
        ("why", why()),
        ("evidence", spans()),
        ("reason", text()),
    ]);
    object([
        ("operations", list(json!({"anyOf": [merge, fix, delete]}))),
        ("conflicts", list(object([("spans", spans()), ("question", text())]))),
        ("index", list(object([("section", text()), ("note", text()), ("title", text()), ("hook", text())]))),
    ])
}
