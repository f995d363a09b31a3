"""pyKT's models on the same splits as accuracy.py: one seed, no tuning, joint skills and windows of 200.

pyKT has an environment of its own:

    python -m venv peer
    peer/bin/pip install torch==2.13.0 pandas scikit-learn tqdm einops
    peer/bin/pip install --no-deps pykt-toolkit==0.0.38
    .venv/bin/python benchmarks/pykt_accuracy.py peer/bin/python assist09 statics assist15

That release is older than simpleKT. For `--model simplekt`, install pyKT from its repository, pykt-team/pykt-toolkit.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from accuracy import fewer, read_split

# The sizes and rates of AKT and simpleKT are those of pyKT's example scripts.
MODELS = {
    "dkt": {"learning_rate": 1e-3, "settings": {"emb_size": 200, "dropout": 0.2}},
    "akt": {
        "learning_rate": 1e-4,
        "settings": {"d_model": 256, "d_ff": 512, "n_blocks": 4, "num_attn_heads": 8, "dropout": 0.2},
    },
    "simplekt": {
        "learning_rate": 1e-4,
        "settings": {"d_model": 256, "final_fc_dim": 256, "n_blocks": 2, "num_attn_heads": 4, "dropout": 0.1},
    },
}
BATCH, MOST_EPOCHS = 64, 200  # it stops after ten epochs with no gain
ITEMS_AS_SKILLS = {"statics"}  # as that set is usually run; from its 98 skills, DKT scores far lower


def sequences(*sides: pa.Table) -> dict:
    """The numbers of joint `skills` and of `items`, and in `sides` each student's [skill, item, result] triples."""
    answers = pa.concat_tables(sides)
    skill, skills = pd.factorize(pc.binary_join(answers["skills"], "~~").to_pandas())
    item, items = pd.factorize(answers["item"].to_pandas())
    frame = answers.select(["student", "correct"]).to_pandas().assign(skill=skill, item=item + 1)
    frame["side"] = np.repeat(range(len(sides)), [len(side) for side in sides])
    triples = [
        [rows[["skill", "item", "correct"]].to_numpy().tolist() for _, rows in side.groupby("student")]
        for _, side in frame.groupby("side")
    ]
    return {"skills": len(skills), "items": len(items), "sides": triples}


def run_pykt(python: Path, model: str, *sides: pa.Table, **changes: object) -> dict:
    """Fit on the first side, stop on the second, and score the third if there is one."""
    job = sequences(*sides) | MODELS[model] | {"model": model, "batch": BATCH, "epochs": MOST_EPOCHS} | changes
    command = [python.absolute(), "-W", "ignore", Path(__file__).with_name("pykt_peer.py").absolute()]
    with tempfile.TemporaryDirectory() as folder:
        return json.loads(subprocess.check_output(command, input=json.dumps(job), text=True, cwd=folder))


def items_as_skills(answers: pa.Table) -> pa.Table:
    skills = pa.array([[item] for item in answers["item"].to_pylist()])
    return answers.set_column(answers.column_names.index("skills"), "skills", skills)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", type=Path, help="the Python that has pyKT")
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--model", action="append", choices=MODELS, help="repeats; dkt and akt if not given")
    parser.add_argument("--epochs", type=int, default=MOST_EPOCHS, help="at most this many, for a quick look")
    parser.add_argument("--students", type=int, help="fit on only this many, for a quick look")
    options = parser.parse_args()

    for source in options.sources:
        sides = read_split(source)
        train, validation = fewer(sides, options.students) if options.students else (sides.train, sides.validation)
        parts = [train, validation, sides.test]
        if source in ITEMS_AS_SKILLS:
            parts = [items_as_skills(part) for part in parts]
        for model in options.model or ["dkt", "akt"]:
            result = run_pykt(options.python, model, *parts, epochs=options.epochs)
            print(
                f"{source} pyKT {model}: AUC after first {result['auc_after_first']:.4f} on {result['answers']:,} "
                f"answers, {len(result['epoch_seconds'])} epochs, {result['seconds']:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
