"""The one place that imports TensorFlow and Keras: quietly, and with Keras on TensorFlow."""

import logging
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dkt.models.neural.plan import MOST_SHARDS

__all__ = ["keras", "tf"]

NOTICE = re.compile(rb"WARNING: All log messages before absl|[IWE]\d{4} [\d:.]+ ")


@contextmanager
def _without_notices() -> Iterator[None]:
    """TensorFlow's libraries write notices as they load, before any log level applies. All else is only delayed."""
    with tempfile.TemporaryFile() as written:
        stderr = os.dup(2)
        os.dup2(written.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            written.seek(0)
            os.write(2, b"".join(line for line in written if not NOTICE.match(line)))


def _threads() -> int:
    for name in "TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS":
        if os.environ.get(name, "").isdigit() and int(os.environ[name]):
            return int(os.environ[name])
    return os.process_cpu_count() or 1


THREADS = _threads()
os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with _without_notices():
    import keras
    import tensorflow as tf

    with suppress(RuntimeError):  # the caller has used TensorFlow already, and keeps their own threads
        tf.config.threading.set_inter_op_parallelism_threads(min(MOST_SHARDS, THREADS))
        tf.config.threading.set_intra_op_parallelism_threads(THREADS)
    tf.config.list_logical_devices()  # the search for a GPU writes notices too

tf.get_logger().setLevel(logging.ERROR)
if keras.backend.backend() != "tensorflow":
    raise ImportError("dkt needs Keras on TensorFlow, and Keras was imported earlier with another backend.")
