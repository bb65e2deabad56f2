"""Makes the transactions of our Prefect server wait for SQLite's write lock instead of failing.

Prefect begins most of them DEFERRED, reads, and then writes. If another connection writes in
between, SQLite fails at once whatever its busy timeout, and the server answers 503. Prefect's
Python client tries again, but its UI does not. A transaction begun IMMEDIATE waits its turn.
"""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

from typing import Any

from prefect.server.database import provide_database_interface
from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import set_database_config


class _ImmediateSqlite(AioSqliteConfiguration):
    def begin_transaction(self, session: Any, with_for_update: bool = False) -> Any:
        return super().begin_transaction(session, with_for_update=True)


def lock_before_reading() -> None:
    usual = provide_database_interface().database_config
    if isinstance(usual, AioSqliteConfiguration):
        set_database_config(_ImmediateSqlite(connection_url=usual.connection_url))
