"""ADIOS2's engines, transports and parameters: those that change a meaning are honoured or refused.

Any other parameter tunes how ADIOS2 works, or is one that it ignores too.
"""

from collections.abc import Mapping
from dataclasses import dataclass

#: ADIOS2's names for BP5, and the parameters that each implies.
ENGINES: dict[str, dict[str, str]] = {
    **{name: {} for name in ("bp5", "bp", "bpfile", "file", "")},
    "filestream": {"OpenTimeoutSecs": "3600"},
}
FILE_LIBRARIES = ("posix", "stdio", "fstream")
TRUE, FALSE = ("true", "on", "yes", "1"), ("false", "off", "no", "0")
#: What each refused parameter would do, and the values with which it does nothing.
REFUSED = {
    "selectsteps": ("renumber the steps", ("",)),
    "ignoreflattensteps": ("show the steps of a flattened dataset", FALSE),
    "readershortcircuitreads": ("skip the reading of data", FALSE),
    "nodelocal": ("leave a part of the dataset on each node", FALSE),
    "burstbufferdrain": ("leave the dataset in a burst buffer", TRUE),
    "datafiletransport": ("keep the data elsewhere", ("", *FILE_LIBRARIES)),
    **dict.fromkeys(
        ["remotedatapath", "remotehost", "tarinfo", "s3endpoint", "s3bucket"],
        ("keep the data elsewhere", ("",)),
    ),
}


@dataclass
class Options:
    """The parameters that are honoured."""

    append: bool = False
    #: AppendAfterSteps. Until the dataset is opened, -1 keeps all and -2 all but the last.
    kept_steps: int | None = None
    statistics: bool = True
    flatten_steps: bool = False
    open_timeout: float = 0.0

    @classmethod
    def of(cls, parameters: Mapping[str, str]) -> "Options":
        options = cls()
        for key, value in parameters.items():
            try:
                options.set(key.lower(), value.strip().lower())
            except ValueError as refusal:
                raise ValueError(f"the parameter {key}={value} is refused: {refusal}") from None
        return options

    def set(self, key: str, value: str) -> None:
        if key in REFUSED and value not in REFUSED[key][1]:
            raise ValueError(f"it would {REFUSED[key][0]}, which this package does not do")
        if key == "appendaftersteps":
            self.kept_steps = int(value)
        elif key == "statslevel":
            self.statistics = int(value) > 0
        elif key == "opentimeoutsecs":
            self.open_timeout = float(value)
        elif key == "flattensteps":
            if value not in TRUE + FALSE:
                raise ValueError("it is neither true nor false")
            self.flatten_steps = value in TRUE


def require_engine(name: str) -> None:
    if name.lower() not in ENGINES:
        raise ValueError(f"the engine {name!r} is refused: this package has only BP5")


def require_transport(kind: str, parameters: Mapping[str, str]) -> None:
    library = {key.lower(): value for key, value in parameters.items()}.get("library", "posix")
    if kind.lower() != "file" or library.lower() not in FILE_LIBRARIES:
        name = library if kind.lower() == "file" else kind
        raise ValueError(f"the transport {name!r} is refused: this package has only files")
