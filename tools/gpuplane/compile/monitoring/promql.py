"""Builds pieces of PromQL, and spells names as kube-state-metrics does."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

_RECORDED = re.compile(r"gpuplane:[\w:]+")


def sanitised(name: str) -> str:
    """Replaces each character that a Prometheus label's name cannot have with an underscore."""
    return re.sub("[^A-Za-z0-9_]", "_", name)


def label_of(key: str) -> str:
    """Returns the name that a Kubernetes label has on metrics such as `kube_pod_labels`."""
    return "label_" + re.sub("([a-z0-9])([A-Z])", r"\1_\2", sanitised(key)).lower()


def equals(label: str, value: str) -> str:
    """Returns the matcher for a label with exactly this value."""
    return f"{label}={json.dumps(value, ensure_ascii=False)}"


def copied(vector: str, **sources: str) -> str:
    """Sets each label to the value of its source label, where that is not empty."""
    for label, source in sources.items():
        vector = f'label_replace({vector}, "{label}", "$1", "{source}", "(.+)")'
    return vector


def labelled(vector: str, **values: str) -> str:
    """Adds labels with fixed values to a vector."""
    for label, value in values.items():
        vector = f'label_replace({vector}, "{label}", "{value}", "", "")'
    return vector


def renamed(vector: str, identity: str, **sources: str) -> str:
    """Returns one series for each identity, with only these labels, copied from their sources.

    An object has two series for a while after its labels change, and a join would fail on them.
    """
    return f"topk by ({identity}) (1, group by ({', '.join([identity, *sources])}) ({copied(vector, **sources)}))"


def expanded(expression: str, rules: Mapping[str, str]) -> str:
    """Replaces each recorded metric in an expression with its definition.

    The result reads only scraped series, which Prometheus also has from before it was given the rules.
    """
    return _RECORDED.sub(
        lambda match: f"({expanded(rules[match[0]], rules)})" if match[0] in rules else match[0], expression
    )


@dataclass(frozen=True)
class Scraped:
    """Selects the series of one cluster."""

    labels: Mapping[str, str] = field(default_factory=dict)

    def series(self, metric: str, *matchers: str) -> str:
        """Returns the selector for a metric in this cluster."""
        inside = ", ".join([*matchers, *(equals(*label) for label in self.labels.items())])
        return f"{metric}{{{inside}}}" if inside else metric

    def once(self, metric: str, *matchers: str, about: str, keep: str = "", within: str = "{}") -> str:
        """Returns one series for each object, however often it is scraped and however its labels are spelled.

        `about` names the labels that a scrape may move to `exported_…`, to put the exporter's own in their place.
        `within` is applied to the series of each scrape.
        """
        names, rest = about.split(", "), f", {keep}" if keep else ""
        moved = {name: f"exported_{name}" for name in names}
        plain, exported = (
            within.format(self.series(metric, *matchers, f'exported_{names[0]}{test}""'))
            for test in ("=", "!=")
        )
        # Reduced before it is renamed, or two exporters' series would end up with the same labels.
        restored = copied(f"max by ({', '.join(moved.values())}{rest}) ({exported})", **moved)
        return f"max by ({about}{rest}) ({plain} or {restored})"
