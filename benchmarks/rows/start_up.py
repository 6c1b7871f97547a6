"""The time from starting a command to its help, its error or its first result."""

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmarks.measurement import Options, measure_command
from benchmarks.results import Check, Result, Skipped
from kinelens.data.synthetic.faces import write_demo_faces


class _Case(NamedTuple):
    """A command with an `output_name` also gets a new --output for each run."""

    description: str
    args: Sequence[object]
    expected_text: str
    limit_seconds: float
    status: int = 0
    output_name: str | None = None


def run_benchmark(options: Options) -> Iterator[Result | Skipped]:
    write_demo_faces(options.temporary_directory / "faces", person_count=1)
    face = min(options.temporary_directory.glob("faces/*/*"))
    fit_args = ["fit", "--config", "configs/tsdcfn.yaml", "--data.rot", "clips"]
    predict_args = ["predict", "--ckpt_path", "starter:expression", "--data.root", face]
    cases = [
        _Case("`kinelens --help`", ["--help"], "timeline", 0.5),
        _Case("`kinelens fti`", ["fti"], "Did you mean 'fit'?", 0.5, 2),
        _Case("`fit` with a misspelled flag", fit_args, "--data.root", 3, 2),
        _Case("`predict`, one face", predict_args, "Wrote 1 rows", 1.5, 0, "predictions.csv"),
    ]
    if still := min(options.data_directory.glob("scbehavior/room_b/*.jpg"), default=None):
        lesson_args = ["lesson", still]
        cases.append(_Case("`lesson`, one still", lesson_args, "Analysed one", 1.5, 0, "lesson"))
    else:
        yield Skipped("`lesson` on a still", f"scbehavior is not in {options.data_directory}")
    for case in cases:
        runs = []
        for index in range(1 if options.quick else 5):
            output = options.temporary_directory / f"{index}-{case.output_name}"
            output_args = ["--output", output] if case.output_name else []
            runs.append(measure_command(*case.args, *output_args, expected_status=case.status))
        seconds, text = statistics.median(run.seconds for run in runs), case.expected_text
        check = Check(text in runs[0].output, f"output contains “{text}”")
        limit = case.limit_seconds
        yield Result("Start-up", case.description, "s", seconds, "limit", limit, 1, check)
