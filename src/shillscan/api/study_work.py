"""From a study's parts to work that is ready to run. Every value is checked on the way."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shillscan.api.audit_data import AuditData, read_audit_data
from shillscan.api.campaigns import build_grid, describe_source
from shillscan.auditing.holdout import DataSettings
from shillscan.auditing.victims import harden_all
from shillscan.auditing.workflow import Plan
from shillscan.campaigns.scenario import Rules
from shillscan.defences.choose import choose_defences
from shillscan.log import Log
from shillscan.models import choose_models
from shillscan.search.effort import SearchSettings
from shillscan.settings import split_sections
from shillscan.studies.audits import ONE_AUDIT, prepare_audit
from shillscan.studies.costs import prepare_costs
from shillscan.studies.data import DataSet, locate
from shillscan.studies.declaration import Part
from shillscan.studies.detection import prepare_detection
from shillscan.studies.grid import Block, labels, settings_of, split
from shillscan.studies.harvest import Work
from shillscan.studies.kinds import KINDS
from shillscan.studies.paths import ONE_FIT, prepare_paths


class Workshop:
    """Reads and splits each data set once, for all parts."""

    def __init__(self, data: Mapping[str, DataSet], folder: Path, seed: int, device: str) -> None:
        self._data, self._folder, self._seed, self._device = data, folder, seed, device
        self._logs: dict[str, Log] = {}
        self._splits: dict[tuple[str, DataSettings], AuditData] = {}
        self.record: dict[str, dict[str, Any]] = {}
        self.warnings: list[str] = []

    def prepare(self, part: Part) -> list[Work]:
        seeds, label = range(self._seed, self._seed + part.seeds), f"Running {part.name}"
        works = []
        for block in part.blocks:
            if part.kind_name == "detection":
                for piece in split(block, block.keys() - {"data"}):
                    [name] = piece["data"]
                    data, log = self._data[name], self._log(name)
                    works.append(prepare_detection(label, piece, data, log, seeds))
            elif part.kind_name == "paths":
                for piece in split(block, ONE_FIT):
                    works.append(prepare_paths(label, piece, self._split(piece).holdout, seeds))
            else:
                for piece in split(block, ONE_AUDIT):
                    items, plan = self._plan(piece, part.seeds)
                    given = labels(piece, ONE_AUDIT), items, self._split(piece).holdout, plan
                    is_audit = part.kind_name == "audit"
                    works.append(
                        prepare_audit(*given) if is_audit else prepare_costs(label, *given)
                    )
        return works

    def _path(self, file: str | None) -> Path | None:
        return None if file is None else locate(self._folder, file)

    def _log(self, name: str) -> Log:
        if name not in self._logs:
            data = self._data[name]
            log = self._logs[name] = data.read_log(self._folder)
            self.record[name] = {"log": describe_source(self._path(data.log), log)}
            self.warnings += (
                [f"{name}: {text}" for text in log.reading.warnings] if log.reading else []
            )
        return self._logs[name]

    def _split(self, block: Block) -> AuditData:
        [name] = block["data"]
        settings = DataSettings.parse(_sections(block)["data"], "data.")
        if (name, settings) not in self._splits:
            data = self._data[name]
            sources = {
                "log": self._log(name),
                "test": self._path(data.test),
                "valid": self._path(data.valid),
            }
            read = self._splits[name, settings] = read_audit_data(
                sources, self._path(data.items), "random", settings, self._seed, data.read_options
            )
            self.record[name] = read.record | self.record[name]
            self.warnings += [f"{name}: {text}" for text in read.warnings]
        return self._splits[name, settings]

    def _plan(self, block: Block, seeds: int) -> tuple[dict[str, str], Plan]:
        """The item ids by the block's names for them, and its audit."""
        data, read, sections = self._data[block["data"][0]], self._split(block), _sections(block)
        train = read.holdout.train
        conditions = {axis: block[axis][0] for axis in Rules.model_fields if axis in block}
        items = {name: data.item_id(name, train, self._seed) for name in block["item"]}
        grid = build_grid(
            train,
            read.catalogue,
            Rules.parse(conditions | {"seeds": seeds, "seed": self._seed}),
            sections,
            attack=block["attack"],
            allocation=block["allocation"],
            budget=block["budget"],
            item=list(items.values()),
            popularities=(),
            audience=None if sections["audience"] else self._path(data.audience),
            users=None,
            where=None,
        )
        models = choose_models(block["model"], sections["model"])
        defences = choose_defences(
            block.get("defence", ["none"]), sections["defence"], sections["detector"]
        )
        harden_all(models, defences)
        search = SearchSettings.at("default", sections["search"])
        return items, Plan(models, defences, grid, search, {"device": self._device}, False)


def _sections(block: Block) -> dict[str, dict[str, Any]]:
    return split_sections(settings_of(block), KINDS["audit"].sections)
