import pytest

from tests.shift_footage import encode_frames, generate_shift


@pytest.fixture(scope="session")
def shifts(tmp_path_factory):
    """Three different recordings of four rods each."""
    directory = tmp_path_factory.mktemp("shifts")
    return [
        encode_frames(directory / f"shift_{name}", generate_shift(seed)[0])
        for seed, name in enumerate("abc")
    ]
