"""Reading earlier formats of the model folder and of the run folder as the current ones."""

from typing import Any

import numpy as np


def with_cohort_weight(settings: dict[str, Any]) -> dict[str, Any]:
    """Takes an architecture or a recipe, whose identity signal called that setting `caution`."""
    if not settings.get("identity"):
        return settings
    identity = {key.replace("caution", "cohort_weight"): value for key, value in settings["identity"].items()}
    return settings | {"identity": identity}


def info_from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """The identity signal described the ConvNets' colour regions, and a calibration listed every pair."""
    if calibration := content.get("calibration"):
        probabilities = sorted(calibration["probabilities"], reverse=True)
        table = {"ranks": list(range(len(probabilities))), "probabilities": probabilities}
        content = content | {"calibration": calibration | table}
    architecture = with_cohort_weight(content["architecture"])
    if architecture.get("identity"):
        regions = [region for network in architecture["networks"] for region in network["regions"]]
        architecture["identity_regions"] = [region for region in regions if region["shape"][2] == 3]
    return content | {"architecture": architecture, "recipe": with_cohort_weight(content["recipe"])}


def info_from_format_2(content: dict[str, Any]) -> dict[str, Any]:
    """Its templates name the hash of all its weights, which `Preset` fills in once it has them."""
    return content | {"former_templates": None}


def with_cohort_statistics(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The identity signal's cohort statistics were stored as `crowding`."""
    return {name.replace("crowding", "cohort"): array for name, array in arrays.items()}
