"""The public data sets that can be named as a source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

DRIVE = "https://drive.usercontent.google.com/download?export=download&confirm=t&id="
PAGE = "https://sites.google.com/site/assistmentsdata/"
TERMS = (
    "The ASSISTments terms forbid passing this data on and trying to identify students. "
    f"If you publish, cite {PAGE} and Feng, Heffernan and Koedinger (2009)."
)


@dataclass(frozen=True)
class Dataset:
    name: str
    mirrors: list[tuple[str, str]]  # (address, SHA-256), tried in order
    page: str = PAGE
    terms: str = TERMS


@dataclass(frozen=True)
class Benchmark:
    """A set that is made from a few files of a GitHub repository."""

    name: str
    repository: str  # owner/name/commit
    files: dict[str, str]  # the SHA-256 of each path in the repository
    preparation: str  # the function in dkt.datasets.preparation that takes those files, in order
    terms: str
    has_split: bool = True

    @property
    def mirrors(self) -> list[tuple[str, str]]:
        """Where GitHub serves each file, with its SHA-256."""
        return [
            (f"https://raw.githubusercontent.com/{self.repository}/{path}", sha) for path, sha in self.files.items()
        ]


GERVET = "theophilee/learner-performance-prediction/a7ae193aa6957003a764aed7c95b07666fd4f1da"
BY_GERVET = "It was prepared by Gervet, Koedinger, Schneider and Mitchell (2020)."

_DATASETS: list[Dataset | Benchmark] = [
    Dataset(
        "assistments-2009",
        [
            (
                DRIVE + "1NNXHFRxcArrU0ZJSb9BIL56vmUt5FhlE",
                "162ef8d2d28bcbfea6591a282994062bd8d5eaa00636544292a0d268dca6e5da",
            ),
            # The same answers with a row per skill, which cleaning merges.
            (
                "http://base.ustc.edu.cn/data/ASSISTment/2009_skill_builder_data_corrected.zip",
                "10c4fa76ae9410d8577cf9604cf21f8eed029552717a4b281d64945cf44ebe46",
            ),
        ],
    ),
    Dataset(
        "assistments-2009-original",
        [
            (
                DRIVE + "0B2X0QD6q79ZJUFU1cjYtdGhVNjg&resourcekey=0-OyI8ZWxtGSAzhodUIcMf_g",
                "f22e3fb7872c1784ce93b0f9ebabbe0cbcac4f896fd8b4a11667b9715d77dbdc",
            )
        ],
    ),
    Dataset(
        "assistments-2012",
        [
            (
                DRIVE + "1cU6Ft4R3hLqA7G1rIGArVfelSZvc6RxY",
                "7bb18f932f97e63c2eb34bb869c44cd4f46f4adec4d7fe02298578dbba572445",
            )
        ],
    ),
    Dataset(
        "assistments-2015",
        [(DRIVE + "0B_hO8cnpcIMgUGZzRnh3bHJrSjQ", "75e1f46131d5897a388c82411bc3032279899cb1f1e66a9043354d41234407a0")],
    ),
    Benchmark(
        "assist09",
        GERVET,
        {
            "data/assistments09/preprocessed_data_train.csv": (
                "1bc38c943c4a12b5366d093529fdb2db692ccc68ae74b10297da6c3fc04f5d37"
            ),
            "data/assistments09/preprocessed_data_test.csv": (
                "b26a411d528e9a721a5b12b033e51e76822f247fc8e2eaa9dd87fafcb8de841e"
            ),
            "data/assistments09/q_mat.npz": ("3175e1be67a41da872cc8ee75c175a35073fb6b71f0da1585ba7f71192aa6b06"),
        },
        "gervet",
        f"{TERMS} {BY_GERVET}",
    ),
    Benchmark(
        "statics",
        GERVET,
        {
            "data/statics/preprocessed_data_train.csv": (
                "ecdad6082f1cd6d7dee4ed477138967cc046f9d20c2a9f278949df87ea183df5"
            ),
            "data/statics/preprocessed_data_test.csv": (
                "9707714f5a522399264b837e050f5e0f5b3fd15b1320bc2f8dde3ea47385e3b3"
            ),
            "data/statics/q_mat.npz": ("03fc17339aa4f0b56963bb810143fdf281b313e467a174c067e927314fba1558"),
        },
        "gervet",
        f"This is OLI Engineering Statics 2011, under the terms of PSLC DataShop, which you should cite. {BY_GERVET}",
    ),
    Benchmark(
        "assist15",
        "ckyeungac/deep-knowledge-tracing-plus/daf97bd1b178f524a4eba53d261c9f51de48eb7d",
        {
            "data/assist2015/assist2015_train.csv": (
                "b7a35923522beb75bb7e21b9b2676adb237acfeddce326905ea340c09e62ea59"
            ),
            "data/assist2015/assist2015_test.csv": ("7c24d119a04d64da82c09431afd4da2459388247a78b92085476395c9ac73fb2"),
        },
        "yeung",
        f"{TERMS} It was split by Yeung and Yeung (2018).",
    ),
    Benchmark(
        "assist17",
        GERVET,
        {
            "data/assistments17_first_attempt/preprocessed_data_test.csv": (
                "87495716fcd1b0130f3096c99ca4d5ddc17f003e3092920751112c670cca02b0"
            ),
            "data/assistments17_first_attempt/q_mat.npz": (
                "0c489eca588c1c768105e08002431f1803ad0e1edb4bdd4f9bf9748a1ae862f0"
            ),
        },
        "gervet_test_students",
        f"{TERMS} {BY_GERVET}",
    ),
    Benchmark(
        "forget-se",
        "alyssa-sha/FORGET-SE/012f4ca56155140f5e5017dd336e4f9a5c5f249c",
        {
            "forget_se.csv": ("7aefdfeb3f68614b07b6953bd101d2252b675ba8bc19d159c6664174bf3ec9a3"),
        },
        "forget_se",
        "FORGET-SE is under the licence CC BY 4.0. If you publish, credit https://github.com/alyssa-sha/FORGET-SE.",
        has_split=False,
    ),
]
DATASETS = {dataset.name: dataset for dataset in _DATASETS}


def with_published_split(sources: Sequence[str], columns: Mapping[str, str] | None) -> dict[str, str]:
    """The user's columns, and a benchmark's own split unless they say otherwise, as with `split=""`."""
    dataset = DATASETS.get(sources[0]) if len(sources) == 1 else None
    published = {"split": "split"} if isinstance(dataset, Benchmark) and dataset.has_split else {}
    return published | dict(columns or {})
