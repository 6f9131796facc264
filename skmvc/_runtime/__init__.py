"""Where and how things are computed: devices, random generators and threads."""

from .devices import (
    exact_convolutions,
    has_bfloat16,
    inference_device,
    isolated,
    resolve_device,
    usable_device,
)
from .extras import import_extra
from .generators import (
    borrowed_global_generator,
    independent,
    make_generator,
    run_generators,
    seeded,
)
from .parallel import at_once, in_jobs, in_threads, one_thread
from .progress import counted, progress_bar, stage
from .warning import KeptWarning, Message, command_text, keeping_warnings, warn, without_values

__all__ = [
    "KeptWarning",
    "Message",
    "at_once",
    "borrowed_global_generator",
    "command_text",
    "counted",
    "exact_convolutions",
    "has_bfloat16",
    "import_extra",
    "in_jobs",
    "in_threads",
    "independent",
    "inference_device",
    "isolated",
    "keeping_warnings",
    "make_generator",
    "one_thread",
    "progress_bar",
    "resolve_device",
    "run_generators",
    "seeded",
    "stage",
    "usable_device",
    "warn",
    "without_values",
]
