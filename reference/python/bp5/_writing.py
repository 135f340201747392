"""A dataset that is open in the mode "w" or "a"."""

import cmath
import os
import threading
import warnings
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np

from bp5 import _arrays
from bp5._constants import JoinedDim, LocalValueDim
from bp5._native import Error, Reader
from bp5._parameters import Options
from bp5._team import Alone, Ranks, StrPath
from bp5._values import Values, counts, dtype_of, exact_array, plain_value
from bp5.operator import Operator, wants_bzip2
from bp5.variable import Place, Variable

Operations = Sequence[tuple[str, dict[str, Any]]]

_writings: "weakref.WeakSet[Writing]" = weakref.WeakSet()


class Writing:
    """Its callers hold it in a `with`, so that threads take turns and other ranks hear of errors."""

    def __init__(self, path: StrPath, options: Options, comm: Any) -> None:
        self.path, self.is_inherited, self.lock = str(path), False, threading.RLock()
        self.is_in_step, self.has_variables, self.is_open = False, False, False
        self.attributes: dict[str, Values] = {}
        self.unstored: list[str] = []
        is_alone = comm is None or comm.size == 1
        options = replace(options, kept_steps=_kept_steps(path, options))
        self.team = Alone(path, options) if is_alone else Ranks(path, options, comm)
        self.first_step = self.step = _committed_steps(path) if options.append else 0
        self.is_open = True
        _writings.add(self)

    def __enter__(self) -> Self:
        if self.is_inherited:
            raise RuntimeError(f"{self.path!r} is being written by the process that forked this")
        self.lock.acquire()
        if not self.is_open:
            self.lock.release()
            raise ValueError("the stream is closed")
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if isinstance(error, Exception):
                self.team.refused(error)
        finally:
            self.lock.release()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"the writer of {self.path!r} cannot be pickled; only readers can")

    def __del__(self) -> None:
        if self.is_open and not self.is_inherited and (self.has_variables or self.unstored):
            message = f"{self.path!r} was never closed, so its unfinished step is not stored"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def write(
        self,
        name: str,
        known: Variable | None,
        content: Any,
        given: Sequence[Sequence[int]],
        operations: Operations | None,
    ) -> Variable:
        """Write by name. The variable keeps what the call leaves out, and is made if need be."""
        variable = known or Variable(name, "", ([], [], []))
        if not operations and self.write_if_usual(variable, content, given):
            return variable
        shape, start, count = map(counts, given, ("shape", "start", "count"))
        operators = tuple(Operator(kind, kind, tuning) for kind, tuning in operations or ())
        if not start and not count:
            _, start, count = variable._place()
        shape, operators = shape or variable._shape, operators or variable._operators
        if known and not (shape or count or known._whole):
            content = _as_value(known, content)
        self.store(variable, content, (shape, start, count), operators)
        variable._shape, variable._box, variable._operators = shape, (start, count), operators
        return variable

    def write_if_usual(
        self, variable: Variable, content: Any, given: Sequence[Sequence[int]]
    ) -> bool:
        """A short way for what loops write: a placed block of NumPy's, or a value as before."""
        if variable._operators or variable._stores_only_statistics:
            return False
        writer, name, known_type = self.team.writer, variable._name, variable._element_type
        is_shapeless = not (variable._shape or variable._whole)
        is_array = type(content) is np.ndarray and content.ndim
        if is_array and (
            stored := writer.put_usual_block(name, content, given, known_type, is_shapeless)
        ):
            variable._element_type, (variable._shape, start, count) = stored
            variable._box, variable._whole = (start, count), ()
        else:
            is_local = variable._shape == [LocalValueDim]
            value = (
                (is_shapeless or is_local) and variable._box == ([], []) and plain_value(content)
            )
            if not value or value[0] != known_type:
                return False
            if not writer.put_usual_value(name, value, given, is_local):
                return False
        self.has_variables = True
        return True

    def put(self, variable: Variable, content: Any) -> None:
        """Write where a variable's definition says."""
        if type(variable) is Variable and self.write_if_usual(variable, content, variable._place()):
            return
        if variable.single_value():
            content = _as_value(variable, content)
        self.store(variable, content, variable._place(), variable._operators)

    def store(
        self, variable: Variable, content: Any, place: Place, operators: Sequence[Operator]
    ) -> None:
        """A new variable takes the content's type, and one without a place its shape."""
        (shape, start, count), name = place, variable._name
        whole = [] if shape else list(variable._whole)
        compress = bool(operators) and wants_bzip2(operators)
        content = _as_known_type(content, variable._type())
        is_value = not shape and not count and whole != [1] and _has_no_axes(content)
        if is_value or shape == [LocalValueDim] or isinstance(content, str):
            found, pieces, length, _ = Values.of(_arrays.small(content))
            if length != 1 or shape not in ([], [LocalValueDim]):
                raise ValueError(f"{length} {found} cannot be a value of shape {shape}")
            _require_type(variable, found)
            self.team.writer.put_value(name, found, pieces[0], local=bool(shape))
        else:
            array = _arrays.source(content)
            _require_type(variable, found := array.element_type)
            if not count:
                count = array.shape or [1]
                whole = whole if shape or any(start) else count
            elif 0 in count:  # An idle rank passes any buffer, of which nothing is read.
                array = _arrays.source(np.empty(count, dtype_of(found)))
            place = _complete(shape or whole, start, count)
            self.team.writer.put_array(
                name, array, place, compress, variable._stores_only_statistics
            )
        variable._element_type, variable._whole = found, whole
        self.has_variables = True

    def write_attribute(self, name: str, values: Values) -> None:
        if self.attributes.get(name) != values:
            self.team.writer.put_attribute(name, values)
            self.attributes[name] = values
            self.unstored.append(name)

    def end_step(self) -> None:
        if not self.is_in_step and not self.has_variables:
            raise RuntimeError("end_step() was called with no step begun")
        self.is_in_step, self.has_variables, self.unstored = False, False, []
        self.team.end_step()
        self.step += 1

    def close(self, error: BaseException | None) -> None:
        """After an `error`, the unfinished step is left out. A forked child closes nothing."""
        if self.is_inherited:
            return
        with self.lock:
            was_open, self.is_open = self.is_open, False
            if was_open and error:
                self.team.abandon(error)
            elif was_open:
                # As in ADIOS2, a dataset that is closed in good order has at least one step.
                is_needed = self.step == 0 or (self.step == self.first_step and bool(self.unstored))
                has_last_step = self.is_in_step or self.has_variables or is_needed
                self.team.close(has_last_step, self.require_stored_attributes)

    def require_stored_attributes(self) -> None:
        if self.unstored:
            raise ValueError(
                f"the attributes {self.unstored} were set after the last step and are not stored;"
                " set them before a step ends"
            )


def _after_fork() -> None:
    for writing in _writings:
        writing.is_inherited = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _committed_steps(path: StrPath) -> int:
    """A dataset that a writer has just accepted fails to open only if it is still empty."""
    with suppress(Error):
        return Reader(path).step_count()
    return 0


def _kept_steps(path: StrPath, options: Options) -> int | None:
    """AppendAfterSteps as a number from the start, or none to append after all."""
    kept = options.kept_steps
    if not options.append or kept is None:
        return None
    try:
        reader = Reader(path)
    except Error:
        return None  # An ordinary append starts a dataset that is absent, and refuses a broken one.
    if kept >= 0:
        return kept if kept < reader.step_count() or reader.damage() else None
    # Counting back from damage would discard steps that nobody has seen.
    return None if kept == -1 or reader.damage() else max(reader.step_count() + 1 + kept, 0)


def _has_no_axes(content: Any) -> bool:
    return getattr(content, "ndim", None) == 0 or isinstance(content, (int, float, complex, str))


def _as_value(variable: Variable, content: Any) -> Any:
    """What a variable that is a value takes of an array: as in ADIOS2, the first element."""
    if _has_no_axes(content):
        return content
    cells = _arrays.small(_as_known_type(content, variable._type())).ravel()
    if len(cells) == 0:
        raise ValueError(f"{variable.name()!r} is a value, but the content is empty")
    if len(cells) > 1:
        message = f"{variable.name()!r} is a value, so only the first of {len(cells)} is stored"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    return cells[0]


def _require_type(variable: Variable, found: str) -> None:
    if (known := variable._type()) not in ("", found):
        raise TypeError(f"the variable {variable.name()!r} is {known}, but the content is {found}")


def _as_known_type(content: Any, element_type: str) -> Any:
    """Python's numbers have no width, so they take the variable's type if it holds them exactly."""
    if type(content) not in (int, float, list) or element_type in ("", "string"):
        return content
    given = exact_array(content)
    if given.dtype.kind in "iuf" and given.dtype != dtype_of(element_type):
        with suppress(OverflowError, ValueError), np.errstate(all="ignore"):
            converted = given.astype(dtype_of(element_type))
            # Python compares an integer with a float exactly, and NumPy does not.
            pairs = zip(converted.ravel().tolist(), given.ravel().tolist(), strict=True)
            if all(a == b or (cmath.isnan(a) and cmath.isnan(b)) for a, b in pairs):
                return converted
    return given if given.dtype.kind in "iuf" else content


def _complete(shape: list[int], start: list[int], count: list[int]) -> Place:
    """A block's place as the library takes it."""
    if JoinedDim in shape:
        axis = shape.index(JoinedDim)
        if shape != [*count[:axis], JoinedDim, *count[axis + 1 :]]:
            raise ValueError(f"a block of {count} differs from its shape off the joined axis")
    if any(start) and (not shape or JoinedDim in shape):
        raise ValueError(f"a block of a local or joined array cannot start at {start}")
    return shape, start or [0] * len(count), count
