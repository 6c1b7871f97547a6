"""The layouts are those of ELAN's tab-delimited text export and of the EAF schema."""

from itertools import combinations, product
from pathlib import Path

import pytest

from kinelens.data.sources.discovery import find_clips
from kinelens.errors import InputError
from kinelens.formats.clips import read_clip_sheet

ANNOTATIONS = [("explaining", 0.0, 3.52), ("2", 64.0, 67.24)]
TIME_FORMATS = {
    "hh:mm:ss.ms": lambda time: f"00:{time // 60:02.0f}:{time % 60:06.3f}",
    "ss.msec": lambda time: str(round(time, 3)),
    "msec": lambda time: str(round(time * 1000)),
    "PAL": lambda time: f"00:{time // 60:02.0f}:{int(time % 60):02}:{round(time % 1 * 25):02}",
}
FORMAT_SELECTIONS = [c for count in range(1, 5) for c in combinations(TIME_FORMATS, count)]
MEDIA_LINE = '"#file:///D:/课 1/{} -- offset: {}, duration: 00:05:00.000 / 300.000 / 300000"'
HEADER = "Begin Time - ss.msec\tEnd Time - ss.msec"


@pytest.fixture(autouse=True)
def videos(tmp_path):
    (tmp_path / "videos").mkdir()
    for name in ("a.mp4", "b.mp4"):
        (tmp_path / "videos" / name).touch()


def read_export(*lines, name="a.txt", **options):
    Path(name).write_text("\n".join(lines), "utf-8")
    return find_clips(Path(name), **options)


def summarize_clips(clips):
    return [(clip.path.name, clip.label, clip.start, clip.end) for clip in clips]


def write_document(name, video="b.mp4", origin=0, participant="", dependent_tier=""):
    Path(name).write_text(
        f"""<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT><HEADER>
        <MEDIA_DESCRIPTOR MEDIA_URL="file:///D:/x/sound.wav"/>
        <MEDIA_DESCRIPTOR MEDIA_URL="file:///D:/x/{video}" TIME_ORIGIN="{origin}"/></HEADER>
        <TIME_ORDER><TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="500"/>
        <TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="2000"/></TIME_ORDER>
        <TIER TIER_ID="Teacher" PARTICIPANT="{participant}"><ANNOTATION>
        <ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
        <ANNOTATION_VALUE>板书</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
        {dependent_tier}</ANNOTATION_DOCUMENT>""",
        "utf-8",
    )


@pytest.mark.parametrize("formats", FORMAT_SELECTIONS, ids="+".join)
def test_every_selection_of_columns_gives_the_same_clips(formats):
    expected = [("a.mp4", *annotation) for annotation in ANNOTATIONS]
    prefixes = [[], ["Teacher"], ["Teacher", ""], ["Teacher", "01"]]
    for field_count, prefix in product((2, 3), prefixes):
        rows = [
            [TIME_FORMATS[f](t) for t in (start, end, end - start)[:field_count] for f in formats]
            + [label]
            for label, start, end in ANNOTATIONS
        ]
        lines = ["\t".join(prefix + row) for row in rows]
        if prefix or formats[0] != "msec" or len(formats) > 1:
            assert summarize_clips(read_export(*lines, frame_rate=25)) == expected, lines
        fields = ("Begin Time", "End Time", "Duration")[:field_count]
        header = [f"{field} - {name}" for field in fields for name in formats] + ["Teacher"]
        assert summarize_clips(read_export(*map("\t".join, [header, *rows]))) == expected


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["0\t750\tx"], "could be seconds, milliseconds or frames"),
        (["Teacher\t\t4\t8\tx"], "could be seconds, milliseconds or frames"),
        (["tier,start_frame,end_frame,label", "Teacher,0,750,x"], "no header row"),
        (["T,0.5,1.5,x", "T,2.5,n/a,x", "T,4.5,5.5,x"], "row 2: 'n/a' is not a time"),
        (["a.mp4,0.5,2.5,x"], "no header row"),
    ],
)
def test_other_sheets_are_not_taken_for_an_export(lines, message):
    with pytest.raises(InputError, match=message):
        read_export(*lines, name="a.csv")


def test_added_path_column_is_used():
    for header, value in (("Teacher", "x [a12]"), ("label", "x")):
        clips = read_export(f"{HEADER}\t{header}\tpath", f"0.5\t3.5\t{value}\tvideos/b.mp4")
        assert summarize_clips(clips) == [("b.mp4", "x", 0.5, 3.5)]


@pytest.mark.parametrize(
    "lines",
    [
        [
            f"{HEADER}\tTeacher\tFile\tFile Path",
            *(f"1.0\t2.0\tx\t{name}.eaf\tD:\\x\\{name}.eaf" for name in ("a", "linked")),
        ],
        [f"Teacher\t\t1.0\t2.0\t1.0\tx\t{name}.eaf" for name in ("a", "linked")],
        ['"#a.eaf"', "Teacher\t\t1.0\t2.0\tx", "", '"#b.eaf"', "Teacher\t\t1.0\t2.0\tx"],
        [f"{HEADER}\tTeacher\tFile\tFile Path", "a.eaf", "1.0\t2.0\tx", "b.eaf", "1.0\t2.0\tx"],
        [
            *(MEDIA_LINE.format(name, 0) for name in ("a.mp4", "side.mp4")),
            "Teacher\t\t1.0\t2.0\tx\tfirst.eaf",
            *(MEDIA_LINE.format(name, 0) for name in ("b.wav", "b.mp4")),
            "Teacher\t\t1.0\t2.0\tx\tsecond.eaf",
        ],
        [MEDIA_LINE.format("a.mp4", 0), "T\t1.0\t2.0\tx\tfirst.eaf", "T\t1.0\t2.0\tx\tb.eaf"],
    ],
)
def test_multiple_file_export_finds_each_video(lines):
    write_document("linked.eaf")
    clips = read_export(*lines, name="all.txt")
    assert summarize_clips(clips) == [("a.mp4", "x", 1, 2), ("b.mp4", "x", 1, 2)]
    assert all(clip.path.is_file() for clip in clips)


def test_export_that_names_no_video_needs_a_single_candidate(tmp_path):
    with pytest.raises(InputError, match=r"none of the 2 videos is named 'export'.*video_dir"):
        read_export(f"{HEADER}\tTeacher", "1.0\t2.0\tx", name="export.txt")
    video = tmp_path / "videos/b.mp4"
    assert read_clip_sheet(Path("export.txt"), video_dir=video)[0].path == video
    assert read_clip_sheet(Path("export.txt"), videos=[video])[0].path == video


def test_ground_truth_may_cover_videos_that_are_not_scored(tmp_path):
    read_export(*(f"Teacher\t\t1.0\t2.0\tx\t{name}.eaf" for name in "ab"))
    clips = read_clip_sheet(Path("a.txt"), videos=[tmp_path / "videos/b.mp4"])
    assert [clip.path.is_file() for clip in clips] == [False, True]


def test_one_of_several_tiers_must_be_selected():
    lines = [f"{HEADER}\tAction\tSubject", "1.0\t2.0\tx\t", "2.0\t3.0\t\ty"]
    with pytest.raises(InputError, match=r"tiers Action, Subject.*column_map"):
        read_export(*lines)
    assert summarize_clips(read_export(*lines, column_map={"Subject": "label"})) == [
        ("a.mp4", "y", 2, 3)
    ]


def test_text_export_with_a_media_offset_is_refused():
    with pytest.raises(InputError, match="time offset"):
        read_export(MEDIA_LINE.format("a.mp4", 1500), "Teacher\t\t1.0\t2.0\tx")


def test_document_applies_time_origin_and_resolves_references():
    tier = """<TIER TIER_ID="Code"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a2"
        ANNOTATION_REF="a1"><ANNOTATION_VALUE>W</ANNOTATION_VALUE></REF_ANNOTATION>
        </ANNOTATION></TIER>"""
    write_document("one.eaf", origin=1000, dependent_tier=tier)
    clips = find_clips(Path("one.eaf"), column_map={"Code": "label"})
    assert summarize_clips(clips) == [("b.mp4", "W", 1.5, 3)]


def test_directory_of_documents_is_grouped_by_participant(tmp_path):
    write_document("1.eaf", "a.mp4", participant="T1")
    write_document("2.eaf", "b.mp4", participant="T2")
    clips = find_clips(tmp_path)
    assert summarize_clips(clips) == [("a.mp4", "板书", 0.5, 2), ("b.mp4", "板书", 0.5, 2)]
    assert [clip.group for clip in clips] == ["T1", "T2"]
    Path("2.eaf").write_text("<ANNOTATION_DOCUMENT>")
    with pytest.raises(InputError, match=r"2\.eaf: not an ELAN document"):
        find_clips(tmp_path)
