"""A query as OpenLineage's events."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from importlib.metadata import version

from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState, set_producer
from openlineage.client.facet_v2 import (
    DatasetFacet,
    OutputDatasetFacet,
    RunFacet,
    error_message_run,
    job_type_job,
    output_statistics_output_dataset,
    schema_dataset,
    sql_job,
)
from openlineage.client.facet_v2 import column_lineage_dataset as column_lineage
from openlineage.client.facet_v2 import lifecycle_state_change_dataset as lifecycle

from compat.context import Column, TableName
from compat.lineage import Lineage, Origin
from gateway.queries.events import Report
from gateway.watching.shapes import hash_of_shape, shape_of

_MOST_CHARACTERS = 65_536
_STATE_CHANGES = {"DROP": lifecycle.LifecycleStateChange.DROP, "TRUNCATE": lifecycle.LifecycleStateChange.TRUNCATE}

set_producer(f"pkg:pypi/floegate@{version('floegate')}")


def start_event(report: Report, namespace: str) -> RunEvent:
    outputs = [OutputDataset(namespace, str(name)) for name in sorted(report.footprint.written)]
    return _event(report, namespace, RunState.START, report.summary.started, {}, [], outputs)


def end_event(report: Report, namespace: str) -> RunEvent:
    """The error's message and the statement's literals are left out, since either may hold a secret."""
    footprint, is_complete = report.footprint, report.has_done_its_work
    lineage = footprint.lineage() if footprint.lineage and is_complete else None
    inputs = [
        InputDataset(namespace, str(name), facets=_schema(lineage.scanned.get(name, ())) if lineage else {})
        for name in sorted(footprint.read)
    ]
    outputs = [_output(report, namespace, name, lineage) for name in sorted(footprint.written)]
    failure: dict[str, RunFacet] = {"errorMessage": error_message_run.ErrorMessageRunFacet(report.outcome, "SQL")}
    state, facets = (RunState.COMPLETE, {}) if is_complete else (RunState.FAIL, failure)
    return _event(report, namespace, state, report.summary.ended, facets, inputs, outputs)


def _event(
    report: Report,
    namespace: str,
    state: RunState,
    time: datetime | None,
    facets: dict[str, RunFacet],
    inputs: list[InputDataset],
    outputs: list[OutputDataset],
) -> RunEvent:
    kind, shape = (report.footprint.kind or "").replace(" ", "_"), shape_of(report.executed_sql)
    # The same for each run of a pipeline, so that a collector can show its history.
    subject = outputs[0].name if outputs else hash_of_shape(shape)[:16]
    about = {
        "sql": sql_job.SQLJobFacet(shape[:_MOST_CHARACTERS]),
        "jobType": job_type_job.JobTypeJobFacet("BATCH", "FLOEGATE", kind),
    }
    return RunEvent(
        eventType=state,
        eventTime=(time or report.summary.created).isoformat(),
        run=Run(str(uuid.uuid5(uuid.NAMESPACE_URL, f"floegate:{report.summary.query_id}")), facets),
        job=Job(namespace, f"{kind.lower()}.{subject}", about),
        inputs=inputs,
        outputs=outputs,
    )


def _output(report: Report, namespace: str, name: TableName, lineage: Lineage | None) -> OutputDataset:
    facets: dict[str, DatasetFacet] = {}
    statistics: dict[str, OutputDatasetFacet] = {}
    if lineage:
        facets = _schema(lineage.columns) | {"columnLineage": _column_lineage(namespace, lineage)}
    if report.has_done_its_work and (change := _STATE_CHANGES.get(report.footprint.kind or "")):
        facets["lifecycleStateChange"] = lifecycle.LifecycleStateChangeDatasetFacet(change)
    if report.rows_changed is not None:
        counted = output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet(report.rows_changed)
        statistics["outputStatistics"] = counted
    return OutputDataset(namespace, str(name), facets=facets, outputFacets=statistics)


def _schema(columns: Sequence[Column]) -> dict[str, DatasetFacet]:
    fields = [schema_dataset.SchemaDatasetFacetFields(each.name, str(each.type)) for each in columns if not each.hidden]
    return {"schema": schema_dataset.SchemaDatasetFacet(fields)} if fields else {}


def _column_lineage(namespace: str, lineage: Lineage) -> DatasetFacet:
    def input_fields(type_: str, uses: Iterable[tuple[Origin, str]]) -> list[column_lineage.InputField]:
        by_origin = defaultdict(list)
        for origin, subtype in sorted(uses):
            by_origin[origin].append(column_lineage.Transformation(type_, subtype))
        return [
            column_lineage.InputField(namespace, str(origin.table), origin.column, transformations)
            for origin, transformations in by_origin.items()
        ]

    fields = {
        name: column_lineage.Fields(input_fields("DIRECT", ((origin, way.name) for origin, way in origins)))
        for name, origins in lineage.values.items()
    }
    influences = ((origin, kind) for kind, origins in lineage.influences.items() for origin in origins)
    return column_lineage.ColumnLineageDatasetFacet(fields, input_fields("INDIRECT", influences))
