"""gpuplane's own rules: each id, with what it finds, why that matters and how to fix it.

A Finding takes a RuleId, so the type checker makes sure that every reported rule has a text. Rego rules describe
themselves, in their METADATA.
"""

from gpuplane.model.rules.rule import *

# The docs list the rules in this order.
# isort: off
from gpuplane.model.rules.sources import *
from gpuplane.model.rules.admission import *
from gpuplane.model.rules.capacity import *
from gpuplane.model.rules.policies import *
from gpuplane.model.rules.releases import *
from gpuplane.model.rules.doctor import *
