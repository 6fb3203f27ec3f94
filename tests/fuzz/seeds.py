"""Writes the first inputs of each target under the folder that it is given."""

import io
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "apps"))
from formats import npy_bytes, write_numbers
from test_csv import VARIANTS
from test_records import member_sample
from tfrecord.writer import TFRecordWriter


def numbers(extension):
    with tempfile.TemporaryDirectory() as folder:
        write_numbers(Path(folder) / f"a.{extension}", 0, 3)
        return (Path(folder) / f"a.{extension}").read_bytes()


def shard(names):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as tar:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = 1
            tar.addfile(member, io.BytesIO(b"1"))
    return file.getvalue()[: 1024 * len(names) + 1024]


example = TFRecordWriter.serialize_tf_example({"a": ([1, 2], "int"), "b": (b"x", "byte")})
steps = TFRecordWriter.serialize_tf_sequence_example(
    {"a": (1.5, "float")}, {"s": ([[1], [2]], "int")}
)
arrays = [
    np.asfortranarray(np.ones((2, 3, 2), ">u8")),
    np.array(["ab", "語"]),
    np.zeros(2, "S2,?,2f4"),
]
SEEDS = {
    "csv": [text.encode() for text in VARIANTS.values()],
    "arrays": [*map(numbers, ["npy", "npz", "safetensors"]), *map(npy_bytes, arrays)],
    "tfrecord": [example, steps, example + b"~~~" + steps],
    "member": [name.encode() + b"\n" + content for name, content in member_sample(2).items()],
    "shard": [
        shard(["a.cls", "a.txt", "b.txt", "b.cls"]),
        shard(["x/a.png", "x/a.depth.png", "y/b.png", "y/b.id"]),
        b"\x1a\x01a\x22\x04\0\0\0\0\x2a\x03txt\x32\x10" + bytes(16),
    ],
    "addresses": [
        b"https://a:b@c:80/d-{08..11}.{x,y}?e=f",
        b"**/[a]*/a/b",
        b"[default]\ns3 =\n a = b\n",
    ],
}
for target, inputs in SEEDS.items():
    (Path(sys.argv[1]) / target).mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (Path(sys.argv[1]) / target / f"seed-{number}").write_bytes(content)
