"""The bytes of an environment's files."""

import orjson

from gpuplane.model.manifests import HEADER, Manifest
from gpuplane.model.values import Json
from gpuplane.write.yaml_text import documents

POLICY_DATA = "policy-data.json"


def content_of(manifest: Manifest) -> bytes:
    """It does not name the source file, whose name means nothing."""
    return documents(manifest.objects, HEADER) if manifest.published is None else manifest.published


def policy_data(context: Json) -> bytes:
    options = orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps({"gpuplane": context}, option=options)
