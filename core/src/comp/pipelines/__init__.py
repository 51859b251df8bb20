"""Pipelines: read from YAML, expanded to flat lists of passes, and paired with a target."""

from comp.pipelines.catalog import Catalog
from comp.pipelines.steps import Pipeline, Step, check_order, parse_passes

__all__ = ["Catalog", "Pipeline", "Step", "check_order", "parse_passes"]
