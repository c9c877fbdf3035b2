"""The form that the Prefect UI makes of the settings."""

from typing import Annotated, Any

from pydantic import GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from wordvec_tasks.settings.file import UNSET
from wordvec_tasks.settings.settings import Settings

# What people change most lies in several sections, and the UI cannot fold a section. So these come first, once more.
_SHORTCUTS = {
    "ingest.sources": "Other corpus",
    "vectors.dimensions": "Vector length",
    "vocabulary.size": "Most words",
    "cooccurrence.window": "Context width",
}
_FIRST = [*_SHORTCUTS, "workspace", "ingest", "vocabulary", "vectors", "preprocess", "cooccurrence", "publish"]
_LAST = ["seed", "schedule"]


class _Form:
    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        schema = handler(core)
        fields = handler.resolve_ref_schema(schema)["properties"]
        sections = {name: handler.resolve_ref_schema(field) for name, field in fields.items() if "$ref" in field}
        for name, section in sections.items():
            section["title"] = fields[name]["title"] = name
            for position, field in enumerate(section["properties"].values()):
                field["position"] = position
                _offer_unsetting(field)
        for key, title in _SHORTCUTS.items():
            section_name, name = key.split(".")
            field = {k: v for k, v in sections[section_name]["properties"][name].items() if k != "default"}
            fields[key] = field | {"title": title, "description": f"Sets `{key}`. Leave it empty to change nothing."}
        # PostgreSQL does not keep the order of keys.
        for position, name in enumerate([*_FIRST, *(name for name in fields if name not in _FIRST + _LAST), *_LAST]):
            fields[name] = fields.pop(name) | {"position": position}
        return schema


def _offer_unsetting(field: dict[str, Any]) -> None:
    choices = field.get("anyOf", [])
    if {"type": "null"} in choices:
        choices.remove({"type": "null"})
        choices += [{"type": "null", "title": "as deployed"}, {"type": "string", "enum": [UNSET], "title": "unset"}]


SettingsForm = Annotated[Settings, _Form()]
