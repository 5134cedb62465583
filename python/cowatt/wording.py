"""The library's messages name the command's options. Here they get Python's spelling."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from cowatt.errors import Error

_PHRASES = {
    "--device sim": 'device="sim"',
    "--mechanism streams": 'mechanism="streams"',
    "--runs 0": "runs=0",
    "--no-rivals": "rivals=False",
    "--fresh": "reuse=False",
    "--max-p99 NAME=TIME": "max_p99={name: seconds}",
    "--exhaustive, --splits, --split, --priorities and --protect-l2": "exhaustive and split",
    "he same command": "he same call",
}
_OPTION = re.compile(
    r"(?<![\w'-])--(budget|db|device|max-group|max-p99|max-slowdown|mechanism|min-throughput"
    r"|partition|precision|quick|repeats|runs|seed|split|strategy|time-limit|timeout|warmup|window"
    r"|work)(?![\w-])"
)


def respell(text: str) -> str:
    for phrase, ours in _PHRASES.items():
        text = text.replace(phrase, ours)
    return _OPTION.sub(lambda option: option[1].replace("-", "_"), text)


@contextmanager
def respelling_errors() -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.args = error.cause, error.remedy = respell(error.cause), respell(error.remedy)
        raise
