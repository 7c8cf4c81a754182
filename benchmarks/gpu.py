"""Trials a second on a GPU, beside the compiled kernels on two cores, on uba-ml1m.

A trial is 100 copies of target users, a cold fit, and a full ranking for every user. The GPU's
trials may use all the machine's cores for their other work. Times are wall seconds, after a
warm-up. `--device cpu` rehearses the GPU's code without one.
"""

import time

import torch
from splits import audit_published_target, hit_rates, load, parser

from shillscan.extras import require_torch
from shillscan.models import MODELS
from shillscan.runs.parallel import count_jobs

TARGET = 20
NAMES = ("lightgcn", "mf", "ncf")


def main():
    options = parser(__doc__)
    options.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    options.add_argument("--model", action="append", choices=NAMES)
    options.add_argument("--seeds", type=int, default=64, help="each is two trials, one clean")
    options.add_argument("--steps", type=int, help="by default, settled on validation data")
    arguments = options.parse_args()
    device, jobs, seeds = arguments.device, arguments.jobs, arguments.seeds
    require_torch(device, "This benchmark")
    card = torch.cuda.get_device_name() if device == "cuda" else "no GPU"
    print(f"{card}, PyTorch {torch.__version__}, {count_jobs(None)} cores")
    data = load(arguments.data, "uba-ml1m")

    def trial_rate(name, model, seeds, **options):
        """An audit of one seed is subtracted, which leaves out reading the files."""
        settings = {f"model.{key}": getattr(model, key) for key in ("steps", "decay", "engine")}
        options |= {"model": name, "attack": "copy", "settings": settings}
        seconds = []
        for count in (1, 1, 1 + seeds):
            started = time.perf_counter()
            result = audit_published_target(arguments.data, seeds=count, **options)
            seconds.append(time.perf_counter() - started)
        rate = 2 * seeds / (seconds[2] - seconds[1])
        [row] = hit_rates(result).query("attack == 'copy'").itertuples()
        return rate, f"{rate:.2f} trials/s, HR@10 {row.hr:.3f}, NDCG@20 {row.quality:.4f}"

    for name in arguments.model or NAMES:
        model = MODELS[name](steps=arguments.steps).settle(data.settle_train, data.valid, 0, jobs)
        print(f"{name}: {model.steps} steps, decay {model.decay:g}")
        compiled, text = trial_rate(name, model, seeds, jobs=jobs)
        print(f"  compiled, {jobs} threads: {text}", flush=True)

        model = model.model_copy(update={"engine": "torch", "device": device})
        rate, text = trial_rate(name, model, seeds, device=device)
        print(f"  PyTorch, {device}: {text}; {rate / compiled:.1f}x (target {TARGET}x)")
        size = model.batch_size(data.train)
        started = time.perf_counter()
        model.fit_many([data.train] * size, range(size))[-1].score(data.train.users[:1])
        rate = size / (time.perf_counter() - started)
        print(f"  fits alone, {size} at once: {rate:.2f} a second")


if __name__ == "__main__":
    main()
