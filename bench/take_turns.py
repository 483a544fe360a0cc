"""Times train_step.py alone and under each tool. The processes stay alive and take turns,
since the speed of a machine drifts by more than the tools cost.
usage: take_turns.py FATRT"""
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

COPIES = 3
ROUNDS = 12
STEPS = 8


def time_steps(worker: "subprocess.Popen[str]", steps: int) -> float:
    assert worker.stdin and worker.stdout
    print(steps, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main(fatrt: str) -> None:
    trace = [fatrt, "trace", "--error-exitcode", "1"]
    ways: dict[str, list[str]] = {
        "alone": [], "traced": [*trace, "--"], "--blame": [*trace, "--blame", "--"],
        "CUDA_LAUNCH_BLOCKING=1": ["env", "CUDA_LAUNCH_BLOCKING=1"]}
    copies = {"alone": COPIES, "traced": COPIES, "--blame": COPIES}
    if shutil.which("compute-sanitizer"):
        ways["compute-sanitizer"] = ["compute-sanitizer", "--log-file", "said"]
    script = [sys.executable, "-W", "ignore", str(Path(__file__).with_name("train_step.py"))]
    workers = [(way, subprocess.Popen(ways[way] + script, text=True, stdin=subprocess.PIPE,
                                      stdout=subprocess.PIPE, stderr=subprocess.PIPE))
               for copy in range(COPIES) for way in ways if copy < copies.get(way, 1)]
    for _, worker in workers:
        time_steps(worker, 3)
    rounds = []
    for _ in range(ROUNDS):
        turns = [(way, time_steps(worker, 1 if way == "compute-sanitizer" else STEPS))
                 for way, worker in workers]
        rounds.append({way: statistics.median(t for w, t in turns if w == way) for way in ways})
    for way, worker in workers:
        said = worker.communicate()[1]
        if worker.returncode:
            sys.exit(f"{way}: {said}")
    alone = statistics.median(times["alone"] for times in rounds)
    for index, way in enumerate(list(ways)[1:]):
        print(f"  {'' if index else 'a training step':22} alone {alone:7.1f} ms  {way} "
              f"{statistics.median(times[way] for times in rounds):7.1f} ms  "
              f"{statistics.median(times[way] / times['alone'] for times in rounds):.3f}")


if __name__ == "__main__":
    main(sys.argv[1])
