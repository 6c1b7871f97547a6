"""The student detectors that ship with Kinelens."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from jsonargparse.typing import ClosedUnitInterval, NonNegativeFloat, PositiveInt
from PIL import Image

from kinelens.detection.boxes import as_boxes, assign_faces, estimate_head_boxes, select_detections
from kinelens.detection.finder import DEFAULT_THRESHOLD, Finder, Students, compute_input_size
from kinelens.errors import InputError
from kinelens.inference.image_model import ImageModel, load_image_model
from kinelens.media.frame import Pixels

# Most seated students score above it; most people in outdoor scenes score below it.
_HIGH_CONFIDENCE = 0.7


class StarterFinder(Finder):
    """Kinelens's small head detector.

    Args:
        threshold: The minimum detection score.
        size: Images are resized to the area of a 16:9 image of this width. Raise it for a hall.
        every_seconds: The detection interval in a recording.
        ckpt_path: A checkpoint of configs/finder.yaml. Default: starter:finder.
    """

    def __init__(
        self,
        threshold: ClosedUnitInterval = DEFAULT_THRESHOLD,
        size: PositiveInt = 1024,
        every_seconds: NonNegativeFloat = 6.0,
        ckpt_path: Path | None = None,
    ) -> None:
        self.threshold, self.size = threshold, size
        self.every_seconds, self.ckpt_path = every_seconds, ckpt_path

    def find(self, image: Pixels, /) -> Students:
        inputs = self.resize_image(image)
        (height, width), (input_height, input_width) = image.shape[:2], inputs.shape[:2]
        (candidates,) = self._model.predict(inputs[None])
        scores, heads, boxes, full_heads = select_detections(candidates, self.threshold)
        inverse_scale = (width / input_width, height / input_height) * 2
        student_scores, face_scores = scores.T
        return Students(
            boxes=(boxes * inverse_scale).clip(0, (width, height) * 2),
            heads=heads * inverse_scale,
            face_seen=face_scores > 0.5,
            is_doubtful=(student_scores >= DEFAULT_THRESHOLD) & (student_scores < _HIGH_CONFIDENCE),
            full_heads=full_heads * inverse_scale,
        )

    def resize_image(self, image: Pixels) -> Pixels:
        """Return the network's input for an RGB image."""
        input_size = compute_input_size(image.shape[1], image.shape[0], self.size)
        return np.asarray(Image.fromarray(image).resize(input_size, Image.Resampling.BILINEAR))

    def get_model_id(self) -> str:
        return self._model.digest

    @cached_property
    def _model(self) -> ImageModel:
        return load_image_model(self.ckpt_path or "starter:finder", "detection", self.device)


class HubFinder(Finder):
    """A general object detector's `person` boxes, each with the face detected inside it.

    Args:
        model: An object detector on Hugging Face, downloaded once, or a directory with its files.
        threshold: The minimum detection score.
        every_seconds: The detection interval in a recording.
        faces: The face detector. Default: StarterFinder.
    """

    def __init__(
        self,
        model: str = "facebook/detr-resnet-50",
        threshold: ClosedUnitInterval = 0.5,
        every_seconds: NonNegativeFloat = 30.0,
        faces: Finder | None = None,
    ) -> None:
        self.model, self.threshold = model, threshold
        self.every_seconds, self.faces = every_seconds, faces or StarterFinder()

    def find(self, image: Pixels, /) -> Students:
        import torch

        processor, network = self._pipeline
        with torch.inference_mode():
            outputs = network(**processor(image.copy(), return_tensors="pt").to(network.device))
        (detections,) = processor.post_process_object_detection(
            outputs, self.threshold, [image.shape[:2]]
        )
        labels = [network.config.id2label[index] for index in detections["labels"].tolist()]
        boxes = as_boxes(detections["boxes"].cpu().numpy())[[label == "person" for label in labels]]
        heads, face_seen = estimate_head_boxes(boxes), np.zeros(len(boxes), bool)
        faces = self.faces.find(image)
        for index, face_index in assign_faces(boxes, faces.heads).items():
            heads[index], face_seen[index] = faces.heads[face_index], faces.face_seen[face_index]
        return Students(boxes, heads, face_seen)

    def get_model_id(self) -> str:
        return f"{Path(self.model).name} with {self.faces.get_model_id()}"

    @cached_property
    def _pipeline(self) -> tuple[Any, Any]:
        from kinelens.inference.hardware import select_device

        try:
            from transformers import AutoImageProcessor, AutoModelForObjectDetection
        except ImportError:
            raise InputError('HubFinder needs the hub extra: pip install -e ".[hub]"') from None
        try:
            network = AutoModelForObjectDetection.from_pretrained(self.model, use_safetensors=True)
            processor = AutoImageProcessor.from_pretrained(self.model)
        except Exception as error:  # The hub client raises many unrelated exception types.
            raise InputError(
                f"The detector {self.model} could not be loaded ({type(error).__name__}). Offline, "
                "put its config.json, preprocessor_config.json and model.safetensors in a "
                "directory, and set finder.init_args.model to that directory."
            ) from None
        self.faces.device = self.device
        return processor, network.to(select_device(self.device)[0]).eval()
