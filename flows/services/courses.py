"""Scheduled courses. Each is the Prefect deployment dkt-retrain/NAME, and nothing else holds its settings."""

from typing import Any

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import FlowFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule

from dkt import models
from dkt.errors import BadInput
from dkt.models.recipe import Recipe
from flows.retrain import retrain
from flows.services.deployments import DEFAULT, POOL, QUEUE, create_pool, default_stanza, project
from tasks.operations import secret_blocks
from tasks.runtime.home import folder

Course = dict[str, Any]


def listed() -> list[Course]:
    with get_client(sync_client=True) as client:
        return [_described(deployment) for _, deployment in sorted(_deployments(client).items())]


def schedule(name: str, cron: str | None, changes: dict[str, Any]) -> Course:
    """Create the course, or change it. Whatever is not given stays as it was."""
    content = project()
    stanza = default_stanza(content, "retrain")
    with get_client(sync_client=True) as client:
        old = _deployments(client).get(name)
        if not (old or changes.get("source")):
            raise BadInput(
                f"No course called {name} is scheduled yet, so name its sources: dkt schedule NAME SOURCE..."
            )
        before = old.parameters if old else {"settle_seconds": stanza["parameters"].get("settle_seconds", 0)}
        parameters = _changed(before, changes) | {"name": name}
        create_pool(client)
        secret_blocks.save(parameters)
        deployment_id = client.create_deployment(
            client.create_flow(retrain),
            name,
            entrypoint=stanza["entrypoint"],
            description=f"Nightly retraining of {name}.",
            parameters=parameters,
            parameter_openapi_schema=retrain.parameters.model_dump_for_openapi(),
            schedules=_schedules(old, cron) or [_nightly(stanza["schedules"][0]["cron"])],
            concurrency_limit=1,
            work_pool_name=POOL,
            work_queue_name=QUEUE,
            pull_steps=content["pull"],
            job_variables=old.job_variables if old else None,
            tags=old.tags if old else None,
            paused=old.paused if old else None,
        )
        secret_blocks.discard(before, parameters)
        folder("retraining", name)  # by which `dkt status` knows of it before its first night
        return _described(client.read_deployment(deployment_id))


def remove(name: str) -> None:
    """Its models, reports and history stay."""
    with get_client(sync_client=True) as client:
        if name not in (deployments := _deployments(client)):
            raise BadInput(f"No course called {name} is scheduled. There are: {', '.join(deployments) or 'none'}.")
        client.delete_deployment(deployments[name].id)
        secret_blocks.discard(deployments[name].parameters, {})


def _changed(before: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    after = before | changes
    for option in "columns", "reading", "settings":
        after[option] = (before.get(option) or {}) | changes.get(option, {})
    if "source" in changes:  # a stanza may have given it under its other name, which would win
        after["folder"] = None
    if "model" in changes:  # another model has other settings
        after["settings"] = changes.get("settings")
    Recipe.of(after.get("model", models.DEFAULT), after["settings"])
    return {option: value for option, value in after.items() if value}


def _schedules(old: DeploymentResponse | None, cron: str | None) -> list[DeploymentScheduleCreate]:
    if cron:
        return [_nightly(cron)]
    kept = old.schedules if old else []
    return [DeploymentScheduleCreate(schedule=one.schedule, active=one.active, slug=one.slug) for one in kept]


def _nightly(cron: str) -> DeploymentScheduleCreate:
    return DeploymentScheduleCreate(schedule=CronSchedule(cron=cron), slug="nightly")


def _deployments(client: SyncPrefectClient) -> dict[str, DeploymentResponse]:
    found: list[DeploymentResponse] = []
    flow = FlowFilter.model_validate({"name": {"any_": [retrain.name]}})
    while page := client.read_deployments(flow_filter=flow, offset=len(found)):
        found += page
    return {deployment.name: deployment for deployment in found if deployment.name != DEFAULT}


def _described(deployment: DeploymentResponse) -> Course:
    active = [] if deployment.paused else [one.schedule for one in deployment.schedules if one.active]
    return {
        "name": deployment.name,
        "deployment": f"{retrain.name}/{deployment.name}",
        "schedules": [one.model_dump(mode="json", exclude_defaults=True) for one in active],
        "parameters": deployment.parameters,
    }
