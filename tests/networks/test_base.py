import copy
import inspect
import pickle

import jsonargparse

from kinelens.networks.base import Network
from kinelens.networks.drill_rod_cnn import DrillRodCNN


class GrayscaleCNN(DrillRodCNN):
    def __init__(self, num_classes: int, note: str = "", **kwargs):
        super().__init__(num_classes, grey=True, **kwargs)


def test_init_args_include_defaults_and_survive_copying():
    network = DrillRodCNN(4, 5, size=9)
    expected = {"frames": 5, "size": 9, "batch_norm": True, "grey": False}
    for instance in (network, copy.deepcopy(network), pickle.loads(pickle.dumps(network))):
        assert instance.init_args == expected


def test_subclass_records_its_own_arguments():
    assert GrayscaleCNN(num_classes=4, size=9).init_args == {"note": "", "size": 9}


def test_jsonargparse_resolves_the_original_signature():
    parser = jsonargparse.ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(GrayscaleCNN, "network")
    config = parser.parse_args(["--network.num_classes=2", "--network.size=9"]).network
    assert dict(config) == {
        "num_classes": 2, "note": "", "frames": 10, "size": 9, "batch_norm": True
    }  # fmt: skip
    assert issubclass(GrayscaleCNN, Network)
    assert next(iter(inspect.signature(DrillRodCNN).parameters)) == "num_classes"
