"""The UBA experiment on the published target, and the time and memory of its costliest cell."""

import resource
import time

from splits import audit_published_target, hit_rates, parser


def main():
    arguments = parser(__doc__).parse_args()
    columns = ["attack", "allocation", "hr", "hr_low", "hr_high", "p_target", "quality"]

    def audit(**options):
        return audit_published_target(arguments.data, jobs=arguments.jobs, **options)

    started = time.perf_counter()
    cell = audit(attack="copy", allocation="uba-surrogate")
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"One cell, from the files: {time.perf_counter() - started:.0f} s, {megabytes:.0f} MB")

    model = cell.record["settings"]["models"]["lightgcn"]
    settled = {f"model.{key}": model[key] for key in ("steps", "decay")}
    for attack, allocations in (
        ("random", ["all"]),
        ("copy", ["all", "target", "uba-paths", "uba-surrogate"]),
    ):
        result = audit(attack=attack, allocation=allocations, settings=settled)
        print(hit_rates(result)[columns].round(4).to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
