"""Makes Prefect quiet and keeps it from calling out. Import this before Prefect itself."""

import os
from urllib.request import getproxies

DEFAULTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    # The first start creates a database, which outlasts the usual 20 s on a small machine.
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
    # Prefect's log still reaches its server; the terminal gets kohmap's own messages.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
}

for name, value in DEFAULTS.items():
    os.environ.setdefault(name, value)

# A company's proxy cannot reach a server on this machine, and should not hear of it. Once any
# proxy variable is set, the settings of Windows and macOS are ignored, so they are copied too.
if proxies := getproxies():
    exempt = [*proxies.get("no", "").split(","), "127.0.0.1", "localhost"]
    proxies["no"] = ",".join(dict.fromkeys(filter(None, exempt)))
    os.environ.update({f"{scheme}_proxy": address for scheme, address in proxies.items()})
