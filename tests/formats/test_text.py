"""Decoding of files in which a single word is the only evidence of the encoding."""

import pytest
import yaml

from kinelens.errors import InputError
from kinelens.formats.json_file import read_json, write_json
from kinelens.formats.text import read_text, write_text
from kinelens.runs.config_files import read_yaml

CHINESE_LABELS = (
    "讲课 低头 坐 放杆 卸杆 阅读 拔杆 讲话 板书 提问 巡视 举手 写字 睡觉 "
    "玩手机 讨论 站立 走动 演示 互动 空闲 其他 钻进 装杆 夹紧 拆卸 高兴 悲伤 "
    "惊讶 愤怒 厌恶 恐惧 中性 听讲 讲授 指导 疑惑 买买提·艾力 王喆"
).split()
# In GBK, each of these is also valid UTF-8.
AMBIGUOUS_CHINESE_LABELS = "抬头 转头 站 写 说 微笑 专注 未知 A站".split()
ACCENTED_LABELS = "élève Tafelübung ação Straße dvořák Łukasz 25°C Öffnen читает 😀".split()


def write_sheet(path, label, encoding, row_count=14):
    rows = [f"v{index}.mp4,{'other' if index % 13 else label}\n" for index in range(1, row_count)]
    path.write_text(text := "path,label\n" + "".join(rows), encoding)
    return text


@pytest.mark.parametrize("row_count", [14, 300])
@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("gbk", CHINESE_LABELS),
        ("utf-8", CHINESE_LABELS + AMBIGUOUS_CHINESE_LABELS + ACCENTED_LABELS),
        ("utf-8-sig", ["站", "é"]),
        ("utf-16", ["站", "é"]),
        ("cp1252", ["café", "élève à Tafelübung", "Maß"]),
    ],
)
def test_single_word_is_decoded(tmp_path, encoding, labels, row_count):
    for label in labels:
        expected = write_sheet(tmp_path / "sheet.csv", label, encoding, row_count)
        assert read_text(tmp_path / "sheet.csv").replace("\r", "") == expected


@pytest.mark.parametrize(
    ("label", "encoding", "encoding_name"),
    [
        *((label, "gbk", "GBK") for label in AMBIGUOUS_CHINESE_LABELS),
        *((label, "cp1252", "Windows-1252") for label in ("Schüler", "élève", "ação", "Öl")),
    ],
)
def test_ambiguous_encoding_is_refused_by_name(tmp_path, label, encoding, encoding_name):
    write_sheet(tmp_path / "sheet.csv", label, encoding)
    with pytest.raises(InputError, match=f"is '{label}' in {encoding_name}.*CSV UTF-8"):
        read_text(tmp_path / "sheet.csv")


def test_empty_file_is_empty_text(tmp_path):
    (tmp_path / "empty.txt").touch()
    assert read_text(tmp_path / "empty.txt") == ""


def test_big5_is_refused_by_name_and_traditional_characters_in_gbk_are_read(tmp_path):
    labels = "板書 講課 舉手 低頭 巡視 提問 討論"
    write_sheet(tmp_path / "big5.csv", labels, "big5")
    with pytest.raises(InputError, match="Big5"):
        read_text(tmp_path / "big5.csv")
    expected = write_sheet(tmp_path / "gbk.csv", labels, "gbk")
    assert read_text(tmp_path / "gbk.csv").replace("\r", "") == expected


def test_written_text_is_never_ambiguous(tmp_path):
    content = {"classes": ["90°"]}  # In UTF-8, it is also valid GBK.
    write_text(tmp_path / "config.yaml", yaml.safe_dump(content, allow_unicode=True))
    write_json(tmp_path / "project.json", content)
    assert read_yaml(tmp_path / "config.yaml") == read_json(tmp_path / "project.json") == content
