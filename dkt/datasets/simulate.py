"""Simulated learners, who practise, learn and forget."""

import numpy as np
import pyarrow as pa

from dkt.answers import SCHEMA

SKILLS = [
    "Place value", "Rounding", "Long division", "Factors", "Fractions", "Decimals", "Percentages", "Ratios",
    "Negative numbers", "Exponents", "Linear equations", "Inequalities", "Angles", "Area", "Volume", "Probability",
]  # fmt: skip
DAY = 86_400
TERM_START = np.datetime64("2025-09-01T08:00:00", "s").astype(int)


def simulate(
    students: int = 600, answers_each: int = 80, skills: int = len(SKILLS), items: int = 320, seed: int = 0
) -> pa.Table:
    """An answers table. Students differ in ability and in number of answers; a quarter of the items need two skills."""
    random = np.random.default_rng(seed)
    item_skills = np.stack([np.arange(items) % skills] * 2, axis=1)
    item_skills[:, 1] = (item_skills[:, 0] + (random.random(items) < 0.25)) % skills
    difficulty = random.normal(0, 0.9, items) + random.normal(0, 0.5, skills)[item_skills[:, 0]]
    aptitude = random.normal(-0.2, 0.8, (students, 1)) + random.normal(0, 0.6, (students, skills))
    learned = np.zeros((students, skills))
    lengths = random.integers(answers_each // 2, answers_each * 3 // 2 + 1, students)

    everyone = np.arange(students)[:, None]
    topic = random.integers(skills, size=students)
    now = TERM_START + random.integers(7 * DAY, size=students)
    asked, results, times = [], [], []
    for _ in range(lengths.max()):
        rest = np.where(random.random(students) < 0.1, random.exponential(4 * DAY, students), 0)
        learned *= np.exp(-rest / (40 * DAY))[:, None]
        now = now + rest.astype(int) + random.integers(15, 120, students)
        topic = np.where(random.random(students) < 0.2, random.integers(skills, size=students), topic)
        item = topic + skills * random.integers(items // skills, size=students)
        needed = (everyone, item_skills[item])
        logit = (aptitude[needed] + learned[needed]).mean(axis=1) - difficulty[item]
        results.append(random.random(students) < 1 / (1 + np.exp(-logit)))
        learned[needed] += 0.15 * (2.5 - learned[needed])
        asked.append(item)
        times.append(now)

    student, step = np.nonzero(np.arange(lengths.max()) < lengths[:, None])
    item = np.array(asked)[step, student]
    names = SKILLS + [f"Skill {number}" for number in range(len(SKILLS) + 1, skills + 1)]
    columns = [
        pa.array([f"learner-{number:06d}" for number in range(students)]).take(student),
        step,
        pa.array([f"q{number}" for number in range(items)]).take(item),
        pa.array([sorted({names[first], names[second]}) for first, second in item_skills]).take(item),
        np.array(results)[step, student].astype(np.int8),
        np.array(times)[step, student] * 1_000_000,
    ]
    return pa.table(columns, names=SCHEMA.names).cast(SCHEMA)


def simulate_class(students: int = 30, weeks: int = 6, questions: int = 20, seed: int = 0) -> pa.Table:
    """A class that takes a quiz each week. Its questions are new, and three in four are on that week's new topic."""
    random = np.random.default_rng(seed)
    week, place = np.divmod(np.arange(weeks * questions), questions)
    topic = np.where(place < 0.75 * questions, week, random.integers(np.maximum(week, 1)))
    difficulty = random.normal(0, 0.9, len(week)) + random.normal(0, 0.5, weeks)[topic]
    aptitude = random.normal(0.4, 0.8, (students, 1)) + random.normal(0, 0.6, (students, weeks))
    correct = random.logistic(size=(students, len(week))) < aptitude[:, topic] - difficulty
    time = TERM_START + 7 * DAY * week + random.integers(4 * DAY, size=(students, weeks))[:, week]
    student, item = np.indices(correct.shape).reshape(2, -1)
    columns = [
        pa.array([f"learner-{number:06d}" for number in range(students)]).take(student),
        week[item],
        pa.array([f"q{number}" for number in range(len(week))]).take(item),
        pa.array([[f"Topic {number + 1}"] for number in topic]).take(item),
        correct.ravel().astype(np.int8),
        time.ravel() * 1_000_000,
    ]
    return pa.table(columns, names=SCHEMA.names).cast(SCHEMA)
