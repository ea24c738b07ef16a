"""Running an ONNX graph on rows, as far as any of its tensors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from xstab.errors import XstabError, extra, gist
from xstab.model.columns import Cells, Interface, KnownLevels
from xstab.model.scorer import FLOAT32, FLOAT64


@dataclass(frozen=True)
class Input:
    name: str
    dtype: np.dtype
    width: int | None  # its columns, if the graph states them
    is_flat: bool  # it has one dimension


class Graph:
    def __init__(self, proto: Any) -> None:
        self.proto, fixed = proto, {each.name for each in proto.graph.initializer}
        self.inputs = [_input(each) for each in proto.graph.input if each.name not in fixed]
        self.tensor = cache(self._tensor)

    def nodes(self, *kinds: str) -> list[Any]:
        return [node for node in self.proto.graph.node if node.op_type in kinds]

    @property
    def scores(self) -> str:
        """The last output of numbers with fractions. A classifier's labels come before that."""
        for output in reversed(self.proto.graph.output):
            if maps := [each for each in self.nodes("ZipMap") if output.name in each.output]:
                return maps[0].input[0]
            if output.type.HasField("tensor_type") and _dtype(output).kind == "f":
                return output.name
        raise XstabError("The graph has no output of scores. Convert it with its probabilities.")

    @property
    def precision(self) -> float:
        return FLOAT64 if all(each.dtype == np.float64 for each in self.inputs) else FLOAT32

    def interface(self, *, undeclared: bool) -> Interface:
        """Several inputs of one column each are named after their columns."""
        widths = [each.width for each in self.inputs]
        is_named = len(widths) > 1 and set(widths) == {1}
        texts = [each.dtype == object for each in self.inputs for _ in range(each.width or 1)]

        def levels(columns: Cells) -> dict[int, KnownLevels]:
            return {at: KnownLevels(None) for at, is_text in enumerate(texts) if is_text}

        return Interface(
            names=[each.name for each in self.inputs] if is_named else None,
            count=None if None in widths else len(texts),
            levels=levels,
            undeclared=undeclared,
        )

    def _tensor(self, name: str) -> Callable[[Any], np.ndarray]:
        """A function from rows to that tensor."""
        with extra("onnx"):
            import onnx
            import onnxruntime

        own, options = onnx.ModelProto(), onnxruntime.SessionOptions()
        own.CopyFrom(self.proto)
        needed, kept = {name}, []
        for node in reversed(self.proto.graph.node):
            if needed & set(node.output) or any(each.HasField("g") for each in node.attribute):
                needed |= set(node.input)
                kept.append(node)
        if not any(each.HasField("g") for node in kept for each in node.attribute):
            del own.graph.node[:]  # a branch or a loop may read any tensor
            own.graph.node.extend(reversed(kept))
        del own.graph.output[:]
        own.graph.output.append(onnx.ValueInfoProto(name=name))
        if name in (each.name for each in self.inputs):
            return lambda rows: self._fed(rows)[name]
        options.log_severity_level = 3
        try:
            session = onnxruntime.InferenceSession(
                own.SerializeToString(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # it has a class for each, and none in common
            raise XstabError(f"onnxruntime cannot run the graph: {gist(error)}") from error
        return lambda rows: session.run(None, self._fed(rows))[0]

    def _fed(self, rows: Any) -> dict[str, np.ndarray]:
        table = pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else rows)
        feed, start = {}, 0
        for each in self.inputs:
            cells = table.iloc[:, start : start + (each.width or table.shape[1])]
            start += cells.shape[1]
            if each.dtype == object:  # the converters take empty text for a gap
                values = cells.astype("str").fillna("").to_numpy(object)
            elif each.dtype.kind != "f" and cells.isna().any(axis=None):
                raise XstabError(f"Its input '{each.name}' is of whole numbers, and takes no gap.")
            else:
                values = cells.to_numpy(np.float64, na_value=np.nan).astype(each.dtype)
            feed[each.name] = values[:, 0] if each.is_flat else values
        return feed


def settings_of(node: Any) -> dict[str, Any]:
    """Its attributes. One that is given as a tensor has the name that it would have as a list."""
    from onnx import helper, numpy_helper

    def value(attribute: Any) -> Any:
        if attribute.HasField("t"):
            return numpy_helper.to_array(attribute.t)
        given = helper.get_attribute_value(attribute)
        if attribute.strings:
            return [each.decode() for each in given]
        return given.decode() if isinstance(given, bytes) else given

    return {each.name.removesuffix("_as_tensor"): value(each) for each in node.attribute}


def _dtype(described: Any) -> np.dtype:
    from onnx import helper

    return helper.tensor_dtype_to_np_dtype(described.type.tensor_type.elem_type)


def _input(described: Any) -> Input:
    sizes = described.type.tensor_type.shape.dim
    if not described.type.HasField("tensor_type") or len(sizes) > 2:
        raise XstabError(f"The graph's input '{described.name}' is no table of rows and columns.")
    if sizes and sizes[0].dim_value:
        raise XstabError(
            f"The graph's input '{described.name}' takes a fixed number of rows. Convert it again "
            "with None, or a dynamic axis, for the first dimension."
        )
    width = 1 if len(sizes) == 1 else (sizes[1].dim_value or None) if sizes else None
    return Input(described.name, _dtype(described), width, len(sizes) == 1)
