"""The JSON Schema that editors check scenario files against.

python -m leakline.scenario.editor > docs/scenario.schema.json
"""

import json
from typing import Any

from leakline.scenario.matrix import PLACEHOLDER
from leakline.scenario.schema import Scenario

Schema = dict[str, Any]

# These tables may be written as a string, which is their first key.
_ABBREVIATED = ("ModelChoice", "SecretRandom", "Setup", "TracedPart")
_FROM_MATRIX = {"$ref": "#/$defs/FromMatrix"}
_KEPT = (
    *("type", "enum", "pattern", "minimum", "maximum", "exclusiveMinimum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)


def json_schema() -> Schema:
    """Pydantic describes the loaded scenario; this adds the other ways to write one."""
    loaded = Scenario.model_json_schema()
    tables = {name: _table(table) for name, table in loaded["$defs"].items()}
    tables["FromMatrix"] = {"type": "string", "pattern": PLACEHOLDER.pattern}
    tables["Numbers"] = {
        "anyOf": [
            {"type": "integer"},
            {"type": "array", "items": {"$ref": "#/$defs/Numbers"}},
            _FROM_MATRIX,
        ]
    }
    tables["Argument"]["properties"]["fixed"] = {"$ref": "#/$defs/Numbers"}
    root: Schema = _table(loaded) | {"description": "A leakline scenario", "required": ["function"]}
    del root["properties"]["file"]
    root["properties"]["matrix"] = {"type": "object", "minProperties": 1}
    return {"$schema": "http://json-schema.org/draft-07/schema#", **root, "$defs": tables}


def _table(table: Schema) -> Schema:
    kept: Schema = {key: table[key] for key in ("description", "required") if key in table}
    properties = {key: _value(value) for key, value in table["properties"].items()}
    return {"type": "object", **kept, "additionalProperties": False, "properties": properties}


def _value(loaded: Schema) -> Schema:
    forms = _forms(loaded)
    is_any_text = {"type": "string"} in forms
    schema = {"anyOf": [*forms, _FROM_MATRIX]} if not is_any_text else {"anyOf": forms}
    default = {"default": loaded["default"]} if loaded.get("default") else {}
    return (forms[0] if len(schema["anyOf"]) == 1 else schema) | default


def _forms(loaded: Schema) -> list[Schema]:
    if "anyOf" in loaded:
        return [form for option in loaded["anyOf"] for form in _forms(option)]
    if "$ref" in loaded:
        is_abbreviated = loaded["$ref"].endswith(_ABBREVIATED)
        return [{"$ref": loaded["$ref"]}, *([{"type": "string"}] if is_abbreviated else [])]
    if loaded["type"] == "null":
        return []
    form = {key: loaded[key] for key in _KEPT if key in loaded}
    if "boolean" in form.get("enum", ()):
        form["enum"] = [*form["enum"], "none"]
    if "prefixItems" in loaded:
        return [form | {"items": _value(loaded["prefixItems"][0])}]
    if "items" in loaded:
        return [form | {"items": _value(loaded["items"])}, *_forms(loaded["items"])]
    return [form]


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
