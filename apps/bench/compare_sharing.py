"""Times `cnn` on a remote device and on two ranks, beside one process and PyTorch's DDP.

Run it with a Python that has PyTorch.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from compare import HERE, output_of, rates_of


def delayed(address: str, seconds: float) -> str:
    """The address of a relay that holds everything back for so long, in each direction."""

    async def relay(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
        held: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def pass_on() -> None:
            while (item := await held.get())[1]:
                await asyncio.sleep(item[0] - time.monotonic())
                target.write(item[1])
            target.close()

        passing = asyncio.create_task(pass_on())
        while data := await source.read(1 << 20):
            held.put_nowait((time.monotonic() + seconds, data))
        held.put_nowait((0, b""))
        await passing

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far = await asyncio.open_connection("127.0.0.1", int(address.rsplit(":", 1)[1]))
        await asyncio.gather(relay(reader, far[1]), relay(far[0], writer), return_exceptions=True)

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(connect, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"


def time_ddp() -> None:
    """One rank on one core, with one batch that is ready."""
    import torch
    from pytorch_models import small_model

    rank = int(os.environ["RANK"])
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[rank]])
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(
        small_model("cnn").to(memory_format=torch.channels_last),
        broadcast_buffers=False,
        gradient_as_bucket_view=True,
        static_graph=True,
    )
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, fused=True)
    images, labels = torch.randn(64, 1, 28, 28), torch.randint(10, (64,))
    for steps in (30, 200):
        start = time.perf_counter()
        for _ in range(steps):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
    if rank == 0:
        print(128 * steps / (time.perf_counter() - start))
    torch.distributed.destroy_process_group()


def compare(rounds: int, ways: dict[str, Callable[[], float]]) -> None:
    """In turn; the first is the measure of the others."""
    rates = [[way() for way in ways.values()] for _ in range(rounds)]
    medians = [statistics.median(column) for column in zip(*rates, strict=True)]
    for name, rate in zip(ways, medians, strict=True):
        print(f"{name:42}{rate:8,.0f} samples/s {rate / medians[0]:5.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["remote", "ranks"])
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if args.parts == ["ddp"]:
        return time_ddp()
    stoker = args.build / "stoker"
    scratch = tempfile.TemporaryDirectory()

    def train(*flags: object, launcher: str = "") -> Callable[[], float]:
        command = [*launcher.split(), stoker, "train", "fashion-mnist", "--epochs", 2, "--json"]
        out = ["--out", scratch.name, "--overwrite"]
        return lambda: rates_of(output_of(*command, *out, *flags)["epochs"])[0]

    if "remote" in args.parts:
        serve = [stoker, "serve", "--listen", "127.0.0.1:0", "--json"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                near = json.loads(next(iter(server.stdout or [])))["address"]
                ways = {"Local": train()}
                for name, address in (("Loopback", near), ("20 ms away", delayed(near, 0.01))):
                    ways[name] = train("--device", address)
                    ways[f"{name}, every batch uploaded"] = train(
                        "--device", address, "--resident", "off"
                    )
                compare(args.rounds, ways)
                subprocess.run([args.build / "remote_upload", near], check=True)
            finally:
                server.terminate()
    if "ranks" in args.parts:
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        torchrun = "-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1"
        ddp = [sys.executable, *torchrun.split(), __file__, "ddp"]
        mpirun = "mpirun --allow-run-as-root --use-hwthread-cpus --bind-to hwthread -n"
        compare(
            args.rounds,
            {
                "Two ranks of one core": train(launcher=f"{mpirun} 2"),
                "One process on one core": train(launcher=f"{mpirun} 1"),
                "PyTorch's DDP on gloo": lambda: float(output_of(*ddp, is_peer=True)),
            },
        )


if __name__ == "__main__":
    main()
