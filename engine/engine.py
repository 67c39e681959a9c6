"""The engine's front door: a statement goes in, and a result comes out."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import structlog
from pydantic import SecretStr

from compat.context import Environment
from compat.errors import ErrorCode, TrinoError
from compat.syntax import statements
from compat.syntax.parser import parse
from engine.binding.statements import perform_bound
from engine.cache.results import ResultCache
from engine.catalogs.registry import Catalogs
from engine.files.service import Files
from engine.files.settings import FileSettings
from engine.policy.guard import Guard
from engine.policy.source import Policy
from engine.policy.statements import admit
from engine.request import Batches, QueryDirectory, Request, Result
from engine.settings import CatalogSettings, SparkSettings
from engine.spark.service import Spark
from engine.statements.dispatch import dispatch
from engine.statements.execution import Execution
from engine.statements.prepared import check_parameter_count
from engine.statements.session_properties import check_properties, recursion_depth
from engine.statements.validation import Validation, validate
from engine.status import EngineStatus
from engine.stored_keys import stored_key
from engine.system.listing import SYSTEM
from engine.system.resolver import StatementResolver
from engine.transactions import Transaction, Transactions

_log = structlog.get_logger()


class Engine:
    """Safe to use from any thread. Every method blocks."""

    def __init__(
        self,
        data_dir: Path,
        spark: SparkSettings,
        catalogs: Mapping[str, CatalogSettings],
        queries: QueryDirectory,
        policy: Policy | None = None,
        result_cache_bytes: int = 0,
        secrets_key: SecretStr | None = None,
        files: FileSettings | None = None,
        id_suffix: str = "",
    ) -> None:
        self._policy = policy
        self._hash_key = (policy.hash_key or stored_key(data_dir / "hash-mask.key")).encode() if policy else b""
        self._catalogs = Catalogs(catalogs, data_dir, secrets_key.get_secret_value() if secrets_key else None)
        object_storage = self._catalogs.expects_object_storage(spark.is_local)
        self._spark = Spark(spark, data_dir / "spark", self._catalogs.relay_uri, object_storage)
        self._files = Files(files or FileSettings(), data_dir, spark.is_local, self._catalogs.secrets)
        self._queries = queries
        self._results = ResultCache(result_cache_bytes)
        self._transactions = Transactions(id_suffix=id_suffix)

    def start(self) -> str:
        """Starts Spark, and describes it for the start-up line. Raises SetupError."""
        return self._spark.start()

    @property
    def is_ready(self) -> bool:
        """Whether Spark is up just now. Does not block."""
        return self._spark.is_ready

    def status(self) -> EngineStatus:
        return replace(self._spark.status(), result_cache_bytes=self._results.size)

    def close(self) -> None:
        self._spark.close()
        self._catalogs.close()
        self._files.close()
        if self._policy:
            self._policy.source.close()

    def execute(self, request: Request) -> Result:
        """Raises only TrinoError, as do the result's batches. A statement that needs Spark waits for it to start."""
        with _as_trino_error(request):
            statement, parameter_count = parsed = parse(request.sql)
        # ROLLBACK is the way out of a transaction that has failed or expired.
        transaction_id = None if isinstance(statement, statements.Rollback) else request.state.transaction_id
        with self._transactions.statement(request.identity, transaction_id) as transaction, _as_trino_error(request):
            if not isinstance(statement, statements.Prepare) and request.binding is None:
                check_parameter_count(parameter_count, (), statement)
            execution = self._execution(request, transaction)
            result = (
                perform_bound(execution, parsed, request.binding) if request.binding else execution.perform(statement)
            )
        if result.update_type is None:
            result.batches = self._guarded_batches(request, result.batches)
        return result

    def validate(self, request: Request) -> Validation:
        """Translates the statement and says what stands in its way. Runs nothing, and needs no `start`."""
        try:
            with _as_trino_error(request):
                dry_run = Transaction(request.identity.key, "read uncommitted", read_only=True, id=request.query_id)
                return validate(self._execution(request, dry_run), parse(request.sql))
        except TrinoError as error:
            return Validation([error])

    def _execution(self, request: Request, transaction: Transaction | None) -> Execution:
        identity, state = request.identity, request.state
        check_properties(state.properties, [SYSTEM, *self._catalogs.names])
        tables = self._catalogs.access(identity, request.control, state.zone)
        guard = Guard(self._policy.source, self._hash_key, request, tables) if self._policy else None
        if guard:
            admit(guard)
        environment = Environment(
            identity.name,
            state.catalog and state.catalog.lower(),
            state.schema and state.schema.lower(),
            state.path,
            state.zone,
            tuple(sorted(guard.rules.roles if guard else identity.roles)),
            recursion_depth(state.properties),
        )
        resolver = StatementResolver(
            request,
            environment.start,
            tables,
            self._catalogs.names,
            self._queries,
            self._transactions,
            transaction,
            files=self._files,
            guard=guard,
        )
        return Execution(
            request,
            environment,
            tables,
            resolver,
            self._spark,
            self._queries,
            self._transactions,
            transaction,
            dispatch,
            results=self._results,
            catalogs=self._catalogs,
        )

    def _guarded_batches(self, request: Request, batches: Batches) -> Batches:
        with self._transactions.statement(request.identity, request.state.transaction_id), _as_trino_error(request):
            yield from batches


@contextmanager
def _as_trino_error(request: Request) -> Iterator[None]:
    try:
        yield
    except TrinoError:
        raise
    except RecursionError:
        raise TrinoError(ErrorCode.STACK_OVERFLOW, "statement is too large (stack overflow during analysis)") from None
    except Exception as error:
        _log.exception("statement failed unexpectedly", query_id=request.query_id)
        reason = f"Internal error: the server's log has the details under {request.query_id}"
        raise TrinoError(ErrorCode.GENERIC_INTERNAL_ERROR, reason) from error
