"""From an audit's files to the logs that train, settle and measure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from shillscan.api.campaigns import describe_source, read_catalogue
from shillscan.auditing.holdout import DataSettings, Holdout, hold_out
from shillscan.log import Catalogue, align, k_core, read_held_out, read_log
from shillscan.runs.progress import stage


@dataclass(frozen=True, eq=False)
class AuditData:
    holdout: Holdout
    catalogue: Catalogue
    record: dict[str, Any]
    reading: list[str]
    warnings: list[str]


def read_audit_data(
    sources: Mapping[str, Any],
    items: Any,
    split: Literal["random", "time"],
    settings: DataSettings,
    seed: int,
    read_options: Mapping[str, Any],
) -> AuditData:
    """`sources` holds the ``log``, and the ``test`` and ``valid`` files or None."""
    with stage("Reading the log"):
        log = read_log(sources["log"], **read_options)
        logs = {"log": log} | {
            name: read_held_out(sources[name], log, **read_options)
            for name in ("test", "valid")
            if sources[name] is not None
        }
        record: dict[str, Any] = {name: describe_source(sources[name], logs[name]) for name in logs}
        warnings = [text for one in logs.values() if one.reading for text in one.reading.warnings]
        if settings.core:
            logs["log"] = k_core(log, settings.core)
        catalogue = read_catalogue(items)
        logs = dict(zip(logs, align(list(logs.values()), catalogue.ids), strict=True))
        data = hold_out(
            logs["log"], logs.get("test"), logs.get("valid"), split, settings.test_share, seed
        )
    record |= {"accounts": data.train.n_users}
    record |= {"train_likes": data.train.likes.nnz, "test_likes": data.test.likes.nnz}
    reading = log.reading.lines() if log.reading else []
    return AuditData(data, catalogue, record, reading, warnings + data.warnings)
