"""Result files on disk."""

import dataclasses
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from nvmetune import outputs
from nvmetune.errors import BadInput
from nvmetune.files import Content, NewerFile, StoredFile, UnusableFile, read_user_json
from nvmetune.results import migration, updates
from nvmetune.results.model import Result
from nvmetune.units import format_size
from nvmetune_core.errors import printable


class _Heading(msgspec.Struct):
    format: int
    study: str


def encode(result: Result) -> bytes:
    return msgspec.json.encode(replace(result, format=result.least_format)) + b"\n"


def encode_growing(result: Result) -> bytes:
    """Readers of format 1 would miss what the updates hold."""
    newest = replace(result, format=outputs.NEWEST_RESULT_FORMAT)
    return updates.opened_for_updates(msgspec.json.encode(newest))


def check_opens(result: Result) -> None:
    content = encode(result)
    if len(content) > outputs.LARGEST_BYTES:
        raise BadInput(
            f"The result would be over the limit of {format_size(outputs.LARGEST_BYTES)}, so it "
            "was not stored. Take fewer files at a time."
        )
    try:
        msgspec.json.decode(content, type=Result)
    except msgspec.ValidationError as error:
        raise BadInput(
            f"A figure is impossible, so the result was not stored ({printable(str(error), 200)})."
        ) from None


def result_file(path: str, content_type: type[Content]) -> StoredFile[Content]:
    """It opens what a running or a crashed study has left, too."""
    return dataclasses.replace(outputs.result_file(path, content_type), fetch=_read_with_updates)


def _read_with_updates(path: str, limit_bytes: int) -> bytes:
    return updates.applied(read_user_json(path, limit_bytes), limit_bytes)


def save(result: Result, path: str, force: bool = False) -> None:
    outputs.write_output(path, encode(result), outputs.RESULT, force=force, private=True)


def change_fields(path: str, values: Mapping[str, str]) -> None:
    """All else stays as it is, with whatever a later release has added."""
    fields = result_file(path, dict[str, msgspec.Raw]).read()
    content = msgspec.json.encode({**fields, **values}) + b"\n"
    outputs.write_output(path, content, outputs.RESULT, force=True)


def load(path: str) -> Result:
    result = result_file(path, Result).read()
    migration.migrate(result)
    return result


def looks_like_a_result(path: str) -> bool:
    """Whether it is one, be it from a newer release. Anything else may be another program's."""
    try:
        result_file(path, _Heading).read()
    except NewerFile:
        return True
    except UnusableFile:
        return False
    return True
