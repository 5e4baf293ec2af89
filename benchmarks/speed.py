"""Training and scoring beside their peers, in one run. It needs the `benchmark` extra and a quiet machine."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks import scoring_speed, training_speed
from benchmarks.options import Data, LfwFolder
from benchmarks.processes import COMMAND, Measured, command_seconds, in_processes
from hybrid_tf.cli.main import run_command
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.threads import usable_cores

_COLD_STARTS, _EARLIER = 3, "the earlier release"
_MODELS = ("bundled", "dlib_resnet")


def _print_row(work: str, peer_name: str, ours: Measured, peer: Measured, form: str) -> None:
    cells = [f"{form.format(each.value)}, {each.peak_bytes / 1e9:.2f} GB" for each in (ours, peer)]
    print(f"| {work} | {cells[0]} | {peer_name} | {cells[1]} | {ours.value / peer.value:.2f} |", flush=True)


def _training_rows(data: Path, scratch: Path) -> None:
    cores, work = usable_cores(), "training a ConvNet"
    in_processes(1, training_speed.write_samples, data, scratch)
    ours = in_processes(cores, training_speed.one_worker_of_ours, data)
    _print_row(work, "plain Keras", ours, in_processes(1, training_speed.plain_keras, scratch), "{:,.0f}/s")
    for name, processes in (("PyTorch, threads", 1), ("PyTorch, processes", cores)):
        peer = in_processes(processes, training_speed.pytorch, scratch, cores // processes)
        _print_row(work, name, ours, peer, "{:,.0f}/s")


def _input_row(data: Path) -> None:
    ours, peer = (in_processes(1, training_speed.input_rate, data, on_device) for on_device in (True, False))
    _print_row("stage 1's input, for a GPU", "gathering it on the processor", ours, peer, "{:,.0f}/s")


def _scoring_rows(pairs: scoring_speed.PhotoPairs) -> None:
    ours, peer = (
        in_processes(1, scoring_speed.aligned_pairs, pairs),
        in_processes(1, scoring_speed.arithmetic),
    )
    _print_row("an aligned pair of `lfw_fast`, in batches", "its arithmetic", ours, peer, "{:.4f} s")
    ours, peer = (in_processes(1, scoring_speed.encoding, pairs, model) for model in _MODELS)
    _print_row("encoding an aligned face, `bundled`", "`dlib_resnet`", ours, peer, "{:.4f} s")
    peer = in_processes(1, scoring_speed.dlib_verdict, pairs)
    for model in _MODELS:
        ours = in_processes(1, scoring_speed.our_verdict, pairs, model)
        _print_row(f"two photos to a verdict, warm, `{model}`", "dlib's own pipeline", ours, peer, "{:.3f} s")
    ours, peer = (in_processes(1, scoring_speed.many_pairs, pairs, in_a_loop) for in_a_loop in (False, True))
    _print_row("`verify_many`, per pair", "a loop over `verify`", ours, peer, "{:.3f} s")


def _cold(commands: Sequence[Sequence[object]]) -> list[Measured]:
    """Each command's median run. They take turns."""
    rounds = [[command_seconds(*command) for command in commands] for _ in range(_COLD_STARTS)]
    return [sorted(runs, key=lambda run: run.value)[_COLD_STARTS // 2] for runs in zip(*rounds, strict=True)]


def _cold_rows(photo: Path, earlier: Path | None) -> None:
    dlib = "import sys, benchmarks.dlib_pipeline as x; [x.dlib_embedding(sys.argv[1], 1) for _ in 'ab']"
    for model in _MODELS:
        arguments = "verify", photo, photo, "--model", model
        peers: dict[str, tuple[object, ...]] = {"dlib's own pipeline": (sys.executable, "-c", dlib, photo)}
        if earlier:
            peers[_EARLIER] = *_python_in(earlier, "from hybrid_tf.cli.main import main; main()"), *arguments
        ours, *theirs = _cold([(COMMAND, *arguments), *peers.values()])
        for name, peer in zip(peers, theirs, strict=True):
            _print_row(f"`hybrid-tf verify`, cold, `{model}`", name, ours, peer, "{:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        command_seconds(COMMAND, "enroll", gallery := Path(scratch, "club.db"), "--name", "Ann", photo)
        verify, *others = _cold(
            [(COMMAND, "verify", photo, photo), (COMMAND, "--help"), (COMMAND, "people", gallery)]
        )
    for name, ours in zip(("--help", "people"), others, strict=True):
        _print_row(f"`hybrid-tf {name}`", "a cold `verify`", ours, verify, "{:.2f} s")


def _python_in(checkout: Path, script: str) -> tuple[Any, ...]:
    return sys.executable, "-c", f"import sys; sys.path.insert(0, {str(checkout)!r}); {script}"


def _in_checkout(checkout: Path, function: str, *arguments: Any) -> float:
    """That checkout's own function of `scoring_speed`."""
    script = f"from pathlib import *; from benchmarks.scoring_speed import *; print({function}(*{arguments}))"
    return float(subprocess.run(_python_in(checkout, script), capture_output=True, check=True).stdout)


def _earlier_rows(pairs: scoring_speed.PhotoPairs, earlier: Path) -> None:
    calls: dict[str, tuple[Any, ...]] = {
        **{f"two photos to a verdict, warm, `{model}`": ("our_verdict", pairs, model) for model in _MODELS},
        "`verify_many`, per pair": ("many_pairs", pairs, False),
        "an aligned pair of `lfw_fast`, in batches": ("aligned_pairs", pairs),
    }
    for work, call in calls.items():
        ours, peer = (in_processes(1, _in_checkout, each, *call) for each in (Path.cwd(), earlier))
        _print_row(work, _EARLIER, ours, peer, "{:.4f} s")


def main(
    lfw_folder: LfwFolder,
    data: Data,
    training: Annotated[bool, typer.Option(help="Whether to time training too, which needs PyTorch.")] = True,
    earlier: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A checkout of a release, to time too.")
    ] = None,
) -> None:
    """Print each speed and peak memory beside a peer's, as Markdown."""
    pairs = [pair.paths for pair in Lfw.in_folder(lfw_folder).pairs("pairsDevTest.txt")[::5]]
    print("| work | ours | beside | theirs | ours ÷ theirs |\n|---|---|---|---|---|")
    if training:
        with tempfile.TemporaryDirectory() as scratch:
            _training_rows(data, Path(scratch))
        _input_row(data)
    _scoring_rows(pairs)
    if earlier:
        _earlier_rows(pairs, earlier)
    _cold_rows(pairs[0][0], earlier)


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
