"""Turns an environment's manifests and policy data into bytes."""

import orjson

from gpuplane.model.manifests import HEADER, Manifest
from gpuplane.model.values import Json
from gpuplane.write.yaml_text import documents

POLICY_DATA = "policy-data.json"


def content_of(manifest: Manifest) -> bytes:
    """Returns a manifest's file. It does not name its source file, so renaming a source changes nothing."""
    return documents(manifest.objects, HEADER) if manifest.published is None else manifest.published


def policy_data(context: Json) -> bytes:
    """Returns the file with the context that the policies read."""
    options = orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps({"gpuplane": context}, option=options)
