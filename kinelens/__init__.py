"""Turns fixed-camera video into answers that people can check.

The public names are imported on first use, so that `import kinelens` does not load torch.
"""

import importlib
from typing import Any

_EXPORTS = {
    "analysis.lesson.assessment": ["assess_lesson"],
    "analysis.lesson.summary": ["summarise"],
    "analysis.recording.model": ["TimeRange"],
    "analysis.recording.predictor": ["Predictor"],
    "analysis.rods.count": ["Rod", "RodCount", "count_rods"],
    "analysis.rods.register": ["HoleRecord", "Register"],
    "analysis.term.records": ["LessonRecord"],
    "analysis.term.term": ["Term", "TimeBudget"],
    "analysis.term.trends": ["Trend"],
    "analysis.timeline": ["Timeline", "make_timeline"],
    "comparison.schema": ["Comparison"],
    "data.samples": ["Batch", "Item"],
    "data.transforms.clips": ["Augmentation"],
    "data.transforms.face_augmentation": ["FaceAugmentation"],
    "detection.finder": ["Finder", "Students"],
    "errors": ["InputError"],
    "formats.clips": ["Clip"],
    "inference.comparison": ["compare_runs"],
    "inference.explanation": ["Explainer", "Explanation"],
    "inference.export": ["export_onnx"],
    "inference.finders": ["HubFinder", "StarterFinder"],
    "inference.lesson_setup": ["load_lesson_setup"],
    "inference.predictor": ["load_predictor"],
    "lessons.options": ["LessonOptions"],
    "lessons.pipeline": ["LessonResult", "report_lesson"],
    "lessons.spot_check": ["Answer", "SpotCheck"],
    "inference.prompts": ["load_prompt_predictor"],
    "lessons.term.assessing": ["assess_lessons"],
    "lessons.term.files": ["read_term", "update_term_files"],
    "networks.base": ["Network"],
    "networks.behaviour": ["BehaviourNetwork"],
    "networks.drill_rod_cnn": ["DrillRodCNN"],
    "networks.expression": ["FiveBranches", "SharedTrunk", "SingleBranch"],
    "networks.frame_classifier": ["FrameClassifier"],
    "networks.timm_backbone": ["TimmBackbone"],
    "networks.tsdcfn": ["TSDCFN"],
    "predictions": ["Predictions"],
    "register.counting": ["count_holes"],
    "register.hole_counter": ["RegisterOptions"],
    "register.review": [
        *("HoleReview", "StaleReviewError", "accept_hole", "add_rod", "read_hole", "review_rod"),
    ],
    "register.files": ["read_register", "update_register_files"],
    "runs.checkpoint": ["Checkpoint"],
    "runs.metadata": ["CheckpointMetadata", "DataMetadata", "Preprocessing"],
    "schedulers": ["WarmupCosine"],
}
PUBLIC_MODULES = {
    name: f"kinelens.{module}" for module, names in _EXPORTS.items() for name in names
}
__all__ = sorted(PUBLIC_MODULES)


def __getattr__(name: str) -> Any:
    if name not in PUBLIC_MODULES:
        raise AttributeError(f"module 'kinelens' has no attribute '{name}'")
    return getattr(importlib.import_module(PUBLIC_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
