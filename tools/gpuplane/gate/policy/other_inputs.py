"""Finds policies that were written for another `input` than one object. They compile, and never fire."""

import re
from collections.abc import Iterator, Sequence

from gpuplane.engines.opa_source import Module, overlap
from gpuplane.gate.policy.files import is_rule, plain_rules, policy_error
from gpuplane.model.findings import Finding, Span

_INPUT = r"(?<![\w.])input"
_WHOLE = rf"{_INPUT}(?![\w.]|\[\s+\])"
"""The input itself, or a computed key of it. A key in quotes is blank in the code."""
_OF_DOCUMENT = r"\.(?:contents|path|apiVersion|kind|metadata)\b"
# With --combine, the input is a list of {path, contents}. See CheckCombined in conftest's policy/engine.go.
_AS_LIST = (
    rf"{_INPUT}\[(?:_|\d+)\]{_OF_DOCUMENT}",
    rf"{_INPUT}\[\w+\]\.(?:contents|path)\b",
    rf"\bcount\({_INPUT}\)",
    rf"\b(?:some|every)\s+(?:\w+,\s*)?(\w+)\s+in\s+{_INPUT}(?![\w.\[])(?=.*?\b\1{_OF_DOCUMENT})",
    rf"\b(\w+)\s*:?=\s*{_INPUT}\[(?:_|\d+)\](?![.\[])(?=.*?\b\1{_OF_DOCUMENT})",
)
_PASSED_ON = rf"(?<!with )(?<!walk\()(?<!object\.get\(){_WHOLE}"
_CONTENTS = r"(?<![\w.])(?!input\.|data\.)\w+(?:\[\w+\])?\.contents\b"
_OF_REQUEST = r"\.(?:review|request|parameters)\b"


def find_other_inputs(modules: Sequence[Module]) -> Iterator[Finding]:
    """Finds policies for `conftest --combine`, for Gatekeeper and for an admission webhook."""
    for module in modules:
        if span := _reads_combined(module, modules):
            message = "this policy is written for conftest --combine, so it would never fire"
            help = (
                "input is one object here; to compare objects, run conftest --combine on what render writes"
            )
            yield policy_error(module.file, message, help, span)
        elif span := _reads_only_request(module):
            message = "this policy reads an admission request, so it would never fire"
            yield policy_error(module.file, message, "input is the object itself, as in input.spec", span)


def _reads_combined(module: Module, modules: Sequence[Module]) -> Span | None:
    if span := next(filter(None, map(module.search, _AS_LIST)), None):
        return span
    # The list may also reach the code that reads its items through a variable or a function.
    is_quoted = re.search(r'[\[{,]\s*"contents"\s*[\]:]|object\.get\((?!input)\w+, "contents"', module.text)
    if not (span := module.search(_CONTENTS) or (module.package_span if is_quoted else None)):
        return None
    for other in modules:
        is_caller = any(overlap(reference.path, module.package) for reference in other.references)
        if (is_caller or other.package == module.package) and other.search(_PASSED_ON):
            return span
    return None


def _reads_only_request(module: Module) -> Span | None:
    """A library that also takes a plain object is written for both, and works."""
    span = module.search(_INPUT + _OF_REQUEST)
    has_verdicts = is_rule(module) or plain_rules(module)
    return span if span and has_verdicts and not module.search(rf"{_INPUT}\b(?!{_OF_REQUEST})") else None
