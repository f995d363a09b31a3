"""The way through the two UIs that the manual describes, in a browser."""

import re

from playwright.sync_api import expect

PATIENCE = 120_000  # milliseconds; each UI loads megabytes of script


def test_the_printed_link_shows_the_runs_and_leads_to_prefect_and_back(stack, page, export):
    flow_run = stack.run("dkt-pipeline", source=str(export), model="elo", name="nightly")
    page.set_default_timeout(PATIENCE)
    page.set_viewport_size({"width": 1920, "height": 1080})
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda request: request.abort())

    page.goto(stack.addresses["mlflow_runs"])
    page.get_by_role("columnheader", name="AUC test").first.wait_for()
    page.get_by_role("link", name="elo on export.csv").first.click()

    page.goto(page.get_by_role("link", name="This run in Prefect").get_attribute("href"))
    expect(page.get_by_text(flow_run.name).first).to_be_visible(timeout=PATIENCE)
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("The link to its metrics").first.click()

    page.goto(page.get_by_role("link", name="This run in MLflow").first.get_attribute("href"))
    expect(page.get_by_role("heading", name="elo on export.csv")).to_be_visible(timeout=PATIENCE)
