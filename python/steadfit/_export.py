"""A model as a program for another runtime."""

from steadfit import _native, _options
from steadfit._handles import Model, parse


def export(model: Model, options: dict[str, str]) -> str | bytes:
    if options.get("to") != "onnx" or "table" in options:  # which the library refuses for ONNX
        return _options.call(_native.model_export, model.handle, options)
    from steadfit import _onnx  # its package is optional

    return _onnx.serialise(parse(_options.call(_native.model_formula, model.handle, options)))
