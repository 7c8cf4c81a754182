"""Does the fast schedule give the exposure that the published one does? HR@10 on 3 seeds."""

from statistics import mean

from splits import load, measure_copies, parser, published_brief

from shillscan.models import LightGCN

SCHEDULES = {"fast": LightGCN(), "published, 50 epochs": LightGCN(schedule="published", epochs=50)}


def main():
    arguments = parser(__doc__).parse_args()
    data = load(arguments.data, "uba-ml1m")
    for name, model in SCHEDULES.items():
        settled = model.settle(data.settle_train, data.valid, 0, arguments.jobs)
        for fillers in (36, 8):
            brief = published_brief(arguments.data, data, fillers)
            rates = [hr for hr, *_ in measure_copies(settled, data, brief, arguments.jobs)]
            print(f"{name}, {fillers} fillers: HR@10 {mean(rates):.2f} {rates}", flush=True)


if __name__ == "__main__":
    main()
