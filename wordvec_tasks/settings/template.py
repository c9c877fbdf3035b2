"""The commented settings file and the reference page, both generated from the models."""

import json
import textwrap
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from pydantic.fields import FieldInfo

from wordvec_tasks.settings.load import all_fields
from wordvec_tasks.settings.settings import Settings

_HEADER = """\
# Settings for wordvec. Commands pick this file up from the current folder; relative paths start from its folder.
# A line that is commented out shows the default. "none" unsets a setting.
"""

_REFERENCE_HEADER = """\
# Settings

To change a setting for one run, use `--set vectors.dimensions=100`. To keep it, run `wordvec init` and edit the
`wordvec.toml` that it writes. Commands read that file from the current folder, or from `-c FILE`.

`--set` overrides the file, the file overrides `--preset`, and a preset overrides the defaults.

- Relative paths in a file start from its folder.
- In `--set`, text needs no quotes, and a list is written `['a', 'b']`.
- The value `none` unsets a setting.
- A workspace remembers its mirror, its exports, `publish.keep` and `vocabulary.extend` until you change them.
- A path or URL can [refer to a password](team.md#passwords) with `${env:VARIABLE}` or `${secret:BLOCK}`.

| preset | sets |
| --- | --- |
| `textbook` | punctuation kept, every word numbered as it appears, no UNK, window 1, similarity over counts |
| `word2vec-basic` | whitespace tokens, a document per file, 50,000 ids, skip-gram window 1, edges skipped |

`make docs/settings.md` generates this page.
"""


def settings_template(chosen: Mapping[str, Any]) -> str:
    """TOML that lists every setting, with the `chosen` ones set and the rest commented out."""
    lines = [_HEADER]
    for section, fields in _sections():
        lines += [f"[{section}]"] if section else []
        for key, field in fields:
            lines += textwrap.wrap(_description(field), 116, initial_indent="## ", subsequent_indent="## ")
            assignment = f"{key.rpartition('.')[2]} = {_toml(chosen.get(key, _default(field)))}"
            lines += [assignment if key in chosen else f"# {assignment}", ""]
    return "\n".join(lines)


def settings_reference() -> str:
    """A Markdown page with a table for each section."""
    lines = [_REFERENCE_HEADER]
    for section, fields in _sections():
        about = Settings.model_fields[section].default.__doc__ if section else "These keys have no section."
        lines += [f"## {section or 'Top level'}", "", about.splitlines()[0], ""]
        lines += ["| key | default | meaning |", "| --- | --- | --- |"]
        for key, field in fields:
            default = "unset" if field.default is None else f"`{_toml(_default(field))}`"
            lines.append(f"| `{key}` | {default} | {_description(field)} |")
        lines.append("")
    return "\n".join(lines)


def _sections() -> list[tuple[str, list[tuple[str, FieldInfo]]]]:
    by_section = groupby(all_fields().items(), lambda item: item[0].rpartition(".")[0])
    return [(section, list(fields)) for section, fields in by_section]


def _default(field: FieldInfo) -> Any:
    return field.get_default(call_default_factory=True)


def _description(field: FieldInfo) -> str:
    return " ".join((field.description or "").split())


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(name)} = {_toml(entry)}" for name, entry in value.items()) + "}"
    # TOML reads JSON's strings, numbers, booleans and arrays.
    return json.dumps("none" if value is None else value, ensure_ascii=False)
