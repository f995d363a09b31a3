"""The pipeline's stages: read files, call dkt, write files."""

import os

# Prefect and MLflow read these on import, and every process of ours imports this package first.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOG_UV_FILES": "false",
    # By default a server that is down is tried for minutes, and stages have retries of their own.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
}.items():
    os.environ.setdefault(_name, _value)

# Servers on this machine are never reached through a proxy. Libraries differ on which spelling wins, so both are set.
_direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""  # noqa: SIM112
if _direct != "*":  # which means every host only while it stands alone
    _direct = ",".join(dict.fromkeys(filter(None, [*_direct.split(","), "127.0.0.1", "localhost"])))
os.environ |= {"no_proxy": _direct, "NO_PROXY": _direct}
