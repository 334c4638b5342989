"""`steadfit export`, with ONNX too."""

import argparse
import os
import sys

from steadfit import _export, _native
from steadfit._handles import Model


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m steadfit", description=__doc__)
    parser.add_argument("command", choices=["export"])
    parser.add_argument("model")
    parser.add_argument("--to", choices=["sql", "c", "onnx"], required=True)
    parser.add_argument("--table", help="what the SQL reads (default: data)")
    parser.add_argument("--threshold", help="in the place of the model's")
    parser.add_argument("-o", "--output", help="write it here, not to standard output")
    given = vars(parser.parse_args())
    source, output = given.pop("model"), given.pop("output")
    del given["command"]
    options = {name: value for name, value in given.items() if value is not None}
    try:
        if output and os.path.exists(output) and os.path.samefile(source, output):
            parser.error("the output would overwrite the model")
        content = _export.export(Model(_native.model_load(os.fsencode(source))), options)
        content = content.encode() if isinstance(content, str) else content
        if output:
            _native.replace_file(os.fsencode(output), content)
        else:
            sys.stdout.buffer.write(content)
    except (ImportError, OSError, ValueError) as error:
        sys.exit(f"steadfit: {error}")


if __name__ == "__main__":
    main()
