"""A model's formula, which src/export/formula.h describes, as an ONNX graph."""

import functools
import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from steadfit import _native

OPSETS = {"": 20, "ai.onnx.ml": 4}
IR_VERSION = 9  # the oldest that has them
PLAIN = {
    "+": "Add",
    "*": "Mul",
    "-": "Sub",
    "/": "Div",
    "max": "Max",
    "exp": "Exp",
    "ln": "Log",
    "sqrt": "Sqrt",
    "floor": "Floor",
    "clamp": "Clip",
}
SPELLINGS_AT_ONCE = 127  # in one pattern, whose size a runtime limits
BLANKS = r"[ \t_]*"


def _pattern(key: str) -> str:
    """Of the texts that loosen to the key, but for their ends."""
    return "".join(
        (c if c.isalnum() and c.isascii() else rf"\x{{{ord(c):x}}}") + BLANKS for c in key
    )


class Graph:
    """Every value is a column of doubles, with one for each row."""

    def __init__(self, formula: dict[str, Any]) -> None:
        self.formula = formula
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.sources: list[Any] = []
        self.known: dict[str, str] = {}
        # No name may stand for two values.
        self.taken = {result["name"] for result in formula["results"]}
        self.prefix = "#"
        while any(name.startswith(self.prefix) for name in formula["numbers"] + formula["texts"]):
            self.prefix += "#"
        self.inputs = self._inputs()

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [own if isinstance(own, str) else self._constant(own) for own in inputs]
        name = f"{self.prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def _constant(self, values: Any) -> str:
        name = f"{self.prefix}c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def _source(self, name: str, kind: int, *width: int) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        self.sources.append(helper.make_tensor_value_info(name, kind, ["rows", *width]))
        return name if width else self.node("Unsqueeze", name, [1])

    def _doubles(self, values: str) -> str:
        return self.node("Cast", values, to=TensorProto.DOUBLE)

    def _loose_level(self, text: str, spellings: dict[str, int], other: int) -> str:
        """ONNX cannot take blanks out of a text, so patterns find each bit of its position."""
        positions = sorted(set(spellings.values()))
        keys: dict[int, list[str]] = {position: [] for position in positions}
        for key, position in spellings.items():
            keys[position].append(_pattern(key))
        total: Any = float(other)
        for first in range(0, len(positions), SPELLINGS_AT_ONCE):
            some = positions[first : first + SPELLINGS_AT_ONCE]
            number: Any = 0.0
            for bit in (1 << k for k in range(len(some).bit_length())):
                ways = [way for k, own in enumerate(some, 1) if k & bit for way in keys[own]]
                pattern = rf"(?i){BLANKS}(?:{'|'.join(ways)})[. \t_]*"
                matches = self._doubles(self.node("RegexFullMatch", text, pattern=pattern))
                number = self.node("Add", number, self.node("Mul", matches, float(bit)))
            total = self.node(
                "Add", total, self._table(number, [0, *(own - other for own in some)])
            )
        return str(total)

    def _level(self, text: str, level: dict[str, Any]) -> str:
        spellings = {"": level["missing"]} | level["spellings"]
        if level["is_loose"]:
            return self._loose_level(text, spellings, level["other"])
        return self._doubles(
            self.node(
                "LabelEncoder",
                text,
                domain="ai.onnx.ml",
                keys_strings=list(spellings),
                values_int64s=list(spellings.values()),
                default_int64=level["other"],
            )
        )

    def _numbers(self, row: str, inputs: list[dict[str, Any]]) -> str:
        cells = self.node("Gather", row, [own["place"] for own in inputs], axis=1)
        gaps = self.node("IsNaN", cells)
        for number in self.formula["missing"]["numbers"]:
            marks = [np.nan if own.get("is_date") else number for own in inputs]
            gaps = self.node("Or", gaps, self.node("Equal", cells, marks))
        are_gaps = [own["kind"] == "gap" for own in inputs]
        fills = [1.0 if own["kind"] == "gap" else float(own.get("fill", np.nan)) for own in inputs]
        return self.node("Where", gaps, fills, self.node("Where", are_gaps, 0.0, cells))

    def _inputs(self) -> str:
        """A matrix with a column for each."""
        formula = self.formula
        row = [self._source("X", TensorProto.DOUBLE, formula["width"])] if formula["width"] else []
        row += [self._source(name, TensorProto.DOUBLE) for name in formula["numbers"]]
        texts = [self._source(name, TensorProto.STRING) for name in formula["texts"]]
        inputs = formula["inputs"]
        order = sorted(range(len(inputs)), key=lambda k: inputs[k]["kind"] == "level")
        numbers = [own for own in inputs if own["kind"] != "level"]
        parts = [self._level(texts[own["place"]], own) for own in inputs if own["kind"] == "level"]
        if row:
            whole = self.node("Concat", *row, axis=1)
            empty = np.zeros(0, np.int64)
            parts.insert(
                0,
                self._numbers(whole, numbers)
                if numbers
                else self.node("Gather", whole, empty, axis=1),
            )
        self.columns = np.argsort(order).astype(np.int64)
        return self.node("Concat", *parts, axis=1)

    def _table(self, position: Any, numbers: list[float]) -> str:
        whole = self.node("Cast", position, to=TensorProto.INT64)
        return self.node("Gather", np.array(numbers, np.float64), whole)

    def _columns(self, inputs: list[int]) -> str:
        key = f"columns {inputs}"
        if key not in self.known:
            self.known[key] = self.node("Gather", self.inputs, self.columns[inputs], axis=1)
        return self.known[key]

    def value(self, expression: Any) -> Any:
        if not isinstance(expression, list):
            return float(expression)
        key = json.dumps(expression)
        if key not in self.known:
            self.known[key] = self._apply(*expression)
        return self.known[key]

    def _apply(self, name: str, *arguments: Any) -> Any:
        whole: list[Any] = [name, *arguments]
        match whole:
            case "input", int(number):
                return self._columns([number])
            case "step", int(number):
                return self.value(self.formula["steps"][number])
            case "dot", inputs, weights:
                return self.node(
                    "MatMul", self._columns(inputs), np.array(weights, np.float64)[:, None]
                )
            case "rank", a, numbers:
                below = self.node("Greater", self.value(a), np.array(numbers, np.float64)[None])
                return self.node("ReduceSum", self._doubles(below), [1])
            case "table", position, numbers:
                return self._table(self.value(position), numbers)
            case "find", a, *others:
                row = self.node("Concat", *map(self.value, others), axis=1)
                equal = self._doubles(self.node("Equal", row, self.value(a)))
                return self._doubles(self.node("ArgMax", equal, axis=1))
            case "+", *others:
                return functools.reduce(
                    functools.partial(self.node, "Add"), map(self.value, others)
                )
        return self.node(PLAIN[name], *map(self.value, arguments))

    def result(self, result: dict[str, Any]) -> Any:
        value, kind = self.value(result["value"]), TensorProto.DOUBLE
        if "classes" in result:
            position = self.node("Cast", value, to=TensorProto.INT64)
            value = self.node("Gather", np.array(result["classes"], object), position)
            kind = TensorProto.STRING
        self.nodes.append(
            helper.make_node("Squeeze", [value, self._constant([1])], [result["name"]])
        )
        return helper.make_tensor_value_info(result["name"], kind, ["rows"])


def serialise(formula: dict[str, Any]) -> bytes:
    graph = Graph(formula)
    outputs = [graph.result(result) for result in formula["results"]]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "steadfit", graph.sources, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="steadfit",
        producer_version=_native.version(),
    )
    content: bytes = model.SerializeToString()
    return content
