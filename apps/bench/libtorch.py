"""Compiles a C++ program against the LibTorch of the Python that runs this.

Arguments: SOURCE PROGRAM [FLAG...]
"""

import importlib.util
import subprocess
import sys
from pathlib import Path


def build(source: Path, program: Path, *flags: str) -> None:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        sys.exit("this Python has no PyTorch")
    command = ["c++", "-std=c++23", str(source), *flags]
    for prefix in (Path(sys.prefix), Path(spec.origin).parent):  # Where conda and pip put it.
        command += [f"-I{prefix}/include", f"-I{prefix}/include/torch/csrc/api/include"]
        command += [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    # With the old tags, Stoker's own libraries would be looked for among conda's too.
    command += ["-ltorch_cpu", "-lc10", "-Wl,--enable-new-dtags"]
    subprocess.run([*command, "-o", program], check=True)


if __name__ == "__main__":
    build(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
