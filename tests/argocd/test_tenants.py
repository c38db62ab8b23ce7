"""One stage for two stories, in this order."""

from tests.argocd.steps.runs import *  # noqa: F403, I001
from tests.argocd.steps.failures import *  # noqa: F403
