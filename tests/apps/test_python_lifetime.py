"""Leaving, interrupting, forking and exiting, with workers that are inside Python."""

import gc
import os
import threading
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
from conftest import run_python
from images import save, scene
from python_package import Made, column, sk

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import stoker

data = stoker.from_arrays(x=np.arange(100_000))

def stuck_at(number, wait=lambda: time.sleep(1000)):
    return lambda sample: wait() if sample["x"] >= number else None

def feed(loader):
    return stoker.MultiDeviceIterator(loader, ["cpu"])

def spin():
    while True:
        np.sort(np.zeros(1000))

def interrupt_soon():
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
"""


def run(code, **options):
    return run_python(PRELUDE + code, **{"timeout": 30} | options)


def threads():
    return len(list(Path("/proc/self/task").iterdir()))


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def settles(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_taking_one_batch_and_leaving_keeps_threads_and_memory_flat():
    source = Made(1000, lambda i: {"x": np.full(10_000, i)})

    def leave(times):
        for _ in range(times):
            next(iter(sk.DataLoader(source, 4, num_workers=2, transform=lambda sample: sample)))

    leave(100)
    before = threads(), resident_megabytes()
    leave(1000)
    assert settles(lambda: threads() <= before[0])
    assert resident_megabytes() < before[1] + 30 or "LD_PRELOAD" in os.environ


def test_many_tiny_epochs_let_go_of_their_objects():
    class Item:
        pass

    alive = weakref.WeakSet()
    loader = sk.DataLoader(Made(3, lambda _: alive.add(item := Item()) or item), 2, collate_fn=list)
    for _ in range(1000):
        assert [len(batch) for batch in loader] == [2, 1]
    assert len(alive) < 10
    del loader
    assert settles(lambda: not alive)


@pytest.mark.parametrize("link", ["transform", "generator", "exception"])
def test_a_loader_in_a_cycle_is_collected(link):
    class Trainer:
        def __init__(self):
            source = self.generate() if link == "generator" else {"x": np.arange(9)}
            self.loader = sk.DataLoader(source, 2, transform=self.change, num_workers=2)
            self.batches = iter(self.loader)
            next(self.batches)

        def generate(self):
            yield from ({"x": i} for i in range(999))

        def change(self, sample):
            return 1 / 0 if link == "exception" and sample["x"] == 2 else sample

    before = threads()
    trainer = weakref.ref(Trainer())
    time.sleep(0.05)
    assert settles(lambda: gc.collect() >= 0 and trainer() is None and threads() <= before)


def test_other_threads_run_while_the_loop_waits_and_can_save_its_state():
    may_go_on = threading.Event()
    loader = sk.DataLoader(
        {"x": np.arange(4)}, 2, transform=lambda s: s if s["x"] == 0 or may_go_on.wait() else None
    )
    threading.Timer(0.1, may_go_on.set).start()
    states = []
    saver = threading.Timer(0.05, lambda: states.append(loader.state_dict()))
    saver.start()
    assert column(loader, "x") == [0, 1, 2, 3]
    saver.join()
    assert states[0]["version"] == 1


@pytest.mark.parametrize(
    "code",
    [
        "it = iter(stoker.DataLoader(data, transform=lambda s: s)); next(it)",
        "it = iter(stoker.DataLoader(data, transform=stuck_at(40))); next(it)",
        "it = iter(stoker.DataLoader(data, transform=stuck_at(40, spin))); next(it)",
        "it = iter(stoker.DataLoader(data, transform=lambda s: time.sleep(0.01))); next(it)",
        "next(it := iter(stoker.DataLoader(i if i < 40 else time.sleep(99) for i in range(99))))",
        "it = feed(stoker.DataLoader(data, transform=stuck_at(70))); it.next(0)",
        "loader = stoker.DataLoader(data)\n"
        "threading.Thread(target=lambda: [[*loader] for _ in range(9999)], daemon=True).start()\n"
        "time.sleep(0.1)",
        "loader = stoker.DataLoader(data)\n"
        "loader._convert = lambda tensor: time.sleep(0.001)\n"
        "threading.Thread(target=lambda: [*loader], daemon=True).start()\n"
        "time.sleep(0.1)",
        "slow = type('Slow', (), {'__array__': lambda *_, **__: spin()})()\n"
        "next(it := iter(stoker.DataLoader([np.zeros(1)] * 40 + [slow])))",
    ],
)
def test_a_half_read_loader_lets_the_program_exit(code):
    assert run(code).stderr == ""


@pytest.mark.parametrize(
    "code",
    [
        "list(stoker.DataLoader(data, transform=stuck_at(99)))",
        "list(stoker.DataLoader(data, transform=stuck_at(99), num_workers=0, on_error='skip'))",
        "list(feed(stoker.DataLoader(data, transform=stuck_at(99))))",
        "data.filter(lambda sample: time.sleep(0.01))",
        "s = stoker.stream(range(9)).filter(lambda _: time.sleep(0.2)).slice(8)\n"
        "list(stoker.DataLoader(s, num_workers=0))",
        "stoker.from_arrays(x=np.zeros(1)).repeat(10**9).filter(bool)",
    ],
)
def test_ctrl_c_ends_a_wait(code):
    assert (
        run("interrupt_soon()\n" + code, status=-2).stderr.splitlines()[-1] == "KeyboardInterrupt"
    )


def test_a_signal_handler_can_save_the_state_of_a_waiting_loader():
    code = """
loader = stoker.DataLoader(data, 10, transform=stuck_at(35))
signal.signal(signal.SIGINT, lambda *_: sys.exit(loader.state_dict()["position"]))
interrupt_soon()
list(loader)
"""
    run(code, status=30)


def test_a_transform_can_look_at_its_loader():
    loaders, seen = [], []

    def look(sample):
        seen.extend(loader.statistics().batches for loader in loaders)

    loaders.append(sk.DataLoader({"x": np.arange(6)}, 2, transform=look, num_workers=2))
    assert column(loaders.copy().pop(), "x") == list(range(6))
    loaders.clear()
    assert len(seen) >= 6


def test_it_works_after_a_subinterpreter():
    code = """
import importlib
name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
module = importlib.import_module(name)
module.destroy(module.create())
assert len(list(stoker.DataLoader(range(99), num_workers=2))) == 4
"""
    run(code)


def test_a_time_out_names_the_sample():
    code = "list(stoker.DataLoader(data, transform=stuck_at(99), timeout=0.2, num_workers=1))"
    assert "TimeoutError: no batch came within 0.2 s; sample 99" in run(code, status=1).stderr


def test_after_a_fork_the_old_loader_raises_and_a_new_one_works():
    code = """
class Slow:
    def __len__(self): return 1000
    def __getitem__(self, index): return time.sleep(0.001) or index

source = Slow()
loader = stoker.DataLoader(source, 8, num_workers=3)
batches = iter(loader)
for _ in range(20):
    next(batches)
    if os.fork() == 0:
        try:
            next(batches)
        except stoker.Error as error:
            fresh = stoker.DataLoader(source, 8)
            fresh.load_state_dict(loader.state_dict())
            sys.exit(0 if "fork" in str(error) and next(iter(fresh))[0] > 0 else 3)
        sys.exit(4)
    assert os.wait()[1] == 0
assert len(list(batches)) == 105
"""
    run(code)


def test_a_file_that_is_cut_while_it_is_read_is_named(tmp_path):
    paths = [save(scene(30, 30, i), tmp_path / "a" / f"{i}.jpg") for i in range(3)]
    loader = sk.DataLoader(tmp_path, 1, num_workers=0)
    os.truncate(paths[2], 700)
    with pytest.raises(sk.SampleError, match=r"2\.jpg"):
        list(loader)


def test_sizes_at_the_edges():
    with pytest.raises(sk.Error, match="no samples"):
        sk.DataLoader([])
    with pytest.raises(sk.Error, match="drop_last leaves no batch"):
        sk.DataLoader([1, 2], drop_last=True)
    with pytest.raises(sk.Error, match="more than this machine's memory"):
        sk.DataLoader(sk.from_arrays(x=np.zeros((1, 10**6))).repeat(10**9), 10**9)
    assert [b.tolist() for b in sk.DataLoader([7], num_workers=16, prefetch_bytes=1)] == [[7]]
    assert list(sk.DataLoader([7], rank=3, world_size=4)) == []


def test_one_core_and_few_descriptors(tmp_path):
    for i in range(300):
        save(scene(4, 4), tmp_path / "a" / f"{i}.png")
    code = f"""
import resource
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
loader = stoker.DataLoader({str(tmp_path)!r}, 8, transform=lambda sample: sample)
assert sum(len(batch["image"]) for batch in loader) == 300
"""
    run(code)
