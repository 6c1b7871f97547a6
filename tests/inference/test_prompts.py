import shutil
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from PIL import Image

from kinelens import InputError, load_prompt_predictor, make_timeline
from kinelens.formats.class_names import CLASS_SPELLINGS
from kinelens.formats.clips import is_uncorrected_draft, read_clip_sheet
from kinelens.inference.siglip import SiglipEncoder
from kinelens.runs.config_files import CONFIG_DIRECTORY, read_yaml
from kinelens.runs.prompt_file import read_prompts
from tests.prompt_model import write_prompt_model
from tests.support import read_csv_rows, read_json, run_cli, run_cli_expecting_error

COLORS = {"red": (200, 40, 40), "blue": (40, 40, 200)}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_prompt_model(tmp_path_factory.mktemp("siglip"))


@pytest.fixture
def flags(model, monkeypatch, tmp_path):
    """A colour's name is embedded as an image of that colour, so the classes are known."""

    def encode_texts(self, texts):
        images = [np.full((32, 32, 3), COLORS[text], np.uint8) for text in texts]
        return self.encode_images(np.stack(images)).astype(np.float32)

    monkeypatch.setattr(SiglipEncoder, "encode_texts", encode_texts)
    monkeypatch.setenv("KINELENS_CACHE", str(tmp_path / "cache"))
    Path("prompts.yaml").write_text("speaking: [red]\nsitting: blue\n")
    with av.open("lesson.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 5, width=64, height=48)
        rng = np.random.default_rng(0)
        for color in [COLORS["red"]] * 40 + [COLORS["blue"]] * 60:
            noise = np.kron(rng.integers(-30, 30, (6, 8, 1)), np.ones((8, 8, 1)))
            container.mux(stream.encode(av.VideoFrame.from_ndarray((noise + color).astype("u1"))))
        container.mux(stream.encode())
    return "--prompts", "prompts.yaml", "--prompt_model", model


def test_timeline_is_an_unchecked_draft_that_fit_can_read(flags):
    assert run_cli("timeline", "lesson.mp4", *flags, "--language", "zh", "--output", "out") == 0
    clips = read_clip_sheet(Path("out/timeline.csv"))
    assert [(c.label, *c.span) for c in clips] == [("speaking", 0, 8), ("sitting", 8, 20)]
    assert is_uncorrected_draft(Path("out/timeline.csv"), clips)
    summary = read_json("out/summary.json")
    assert summary["unchecked"] is True
    assert summary["limitations"] == []
    assert summary["groups"]["teaching"] == pytest.approx(0.4)
    report = Path("out/report.html").read_text(encoding="utf-8")
    assert "未经核对" in report
    assert "讲话" in report


def test_edited_prompts_need_no_second_pass(flags, model, monkeypatch):
    first = make_timeline("lesson.mp4", load_prompt_predictor("prompts.yaml", model=model))
    Path("prompts.yaml").write_text("reading: blue\nwriting: [red, red]\n")
    predictor = load_prompt_predictor("prompts.yaml", model=model)
    monkeypatch.delattr(SiglipEncoder, "encode_images")
    second = make_timeline("lesson.mp4", predictor)
    assert [span.label for span in second.intervals] == ["writing", "reading"]
    assert first.recording.model_digest != second.recording.model_digest


def test_predict_takes_images_and_clips(flags, capsys):
    Path("data").mkdir()
    for name, color in COLORS.items():
        Image.new("RGB", (50, 40), color).save(f"data/{name}.png")
    shutil.copy("lesson.mp4", "data")
    Path("data/broken.jpg").write_text("no image")
    args = ("predict", *flags, "--data.root", "data", "--data.frames", 1, "--output", "a.csv")
    assert "broken.jpg: not an image" in run_cli_expecting_error(capsys, *args)
    assert run_cli(*args, "--data.skip_unreadable", "true") == 0
    assert {(r["path"], r["predicted"], r["unchecked"]) for r in read_csv_rows("a.csv")} == {
        ("red.png", "speaking", "true"),
        ("blue.png", "sitting", "true"),
        ("lesson.mp4", "sitting", "true"),
    }
    Path("clips.csv").write_text("path,start,end\nlesson.mp4,9,15\nlesson.mp4,0,7\n")
    assert run_cli("predict", *flags, "--data.root", "clips.csv", "--output", "b.csv") == 0
    assert [row["predicted"] for row in read_csv_rows("b.csv")] == ["sitting", "speaking"]


def test_embeddings_match_transformers(model):
    from transformers import AutoTokenizer, SiglipImageProcessor, SiglipModel

    images = np.random.default_rng(0).integers(0, 255, (9, 32, 32, 3), np.uint8)
    pixels = SiglipImageProcessor(do_resize=False)(list(images), return_tensors="pt").pixel_values
    ids = AutoTokenizer.from_pretrained(model)(["a red wall"], padding="max_length", max_length=64)
    with torch.no_grad():
        expected = SiglipModel.from_pretrained(model)(torch.tensor(ids.input_ids), pixels)
    encoder = SiglipEncoder(model, "cpu")
    np.testing.assert_allclose(encoder.encode_images(images), expected.image_embeds, atol=0.02)
    np.testing.assert_allclose(
        encoder.encode_texts(["A RED wall"]), expected.text_embeds, atol=1e-5
    )
    with pytest.raises(InputError, match="65 tokens; the limit is 64"):
        encoder.encode_texts(["wall " * 65])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: [x]", "at least two classes"),
        ("a: [x]\nb:", "'b': expected descriptions"),
        ("a: [x]\nb:\n  - note: y", "with a colon in quotes"),
        ("a b: [x]\nA_B: [y]", "the same class"),
        ("a: [x]\nUncertain: [y]", "reserved"),
        ("a: [x]\noff: [y]", "class name in quotes"),
    ],
)
def test_invalid_prompt_files_name_the_cause(text, message):
    Path("prompts.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_prompts(Path("prompts.yaml"))


@pytest.mark.parametrize("missing_file", ["config.json", "model.safetensors", "tokenizer.json"])
def test_an_incomplete_model_names_the_flag(model, missing_file):
    shutil.copytree(model, "copy", ignore=shutil.ignore_patterns(missing_file))
    with pytest.raises(InputError, match="pass it as --prompt_model"):
        SiglipEncoder("copy")


@pytest.mark.parametrize("args", [("timeline", "a.mp4"), ("predict", "--data.root", "a.mp4")])
def test_prompts_exclude_a_checkpoint(args, capsys):
    stderr = run_cli_expecting_error(capsys, *args, "--prompts", "a.yaml", "--ckpt_path", "a.ckpt")
    assert "either --ckpt_path or --prompts" in stderr


def test_each_teacher_action_has_a_group_and_a_chinese_name():
    prompts = read_prompts(CONFIG_DIRECTORY / "teacher_prompts.yaml")
    groups = read_yaml(CONFIG_DIRECTORY / "teacher_groups.yaml").values()
    assert len(prompts) == 9
    for name in prompts:
        assert any({name, CLASS_SPELLINGS[name][1]} <= set(group) for group in groups)
